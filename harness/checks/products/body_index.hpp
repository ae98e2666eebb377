#pragma once

#include <deque>

#include "core/model/reference.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {

/// The bodies that went one way in a run, so that a file can be traced back to them. A source is the content
/// of the request.
class BodyIndex {
 public:
  /// The body must outlive this.
  void add(std::uint64_t source, std::string_view body);
  /// A file with that name is a copy of what this source carried.
  void add_name(std::uint64_t source, std::string_view path);

  /// The sources of its first and of its last bytes, or that of its name. None if it is no copy.
  std::vector<std::uint64_t> copied_into(const LeftFile& file) const;
  const ReplyValues& values() const { return values_; }
  std::uint64_t source_of(std::uint64_t value) const { return value_sources_.at(value); }

 private:
  struct Place {
    std::uint64_t source = 0;
    std::string_view body;
    std::size_t offset = 0;
  };
  static constexpr std::size_t window = 32;
  static constexpr std::size_t stride = 64;

  void add_bytes(std::uint64_t source, std::string_view body);
  void add_members(std::uint64_t source, std::string_view archive);
  std::optional<std::uint64_t> source_of_piece(std::string_view piece) const;

  std::deque<std::string> unpacked_;
  std::size_t room_to_unpack_ = 32 << 20;
  std::unordered_map<std::string_view, std::uint64_t> whole_;
  std::unordered_map<std::string_view, Place> windows_;
  std::unordered_map<std::string, std::uint64_t> names_;
  ReplyValues values_;
  std::unordered_map<std::uint64_t, std::uint64_t> value_sources_;
};

}  // namespace brownout
