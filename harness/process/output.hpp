#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/random.hpp"
#include "core/model/history.hpp"

namespace brownout {

/// A subject's output within a bound: its beginning, its end, and which texts were anywhere in it.
class Output {
 public:
  explicit Output(std::vector<std::string> search_texts);

  /// A piece of its result: standard output, or a reply.
  void add(std::string_view bytes);
  /// A piece of standard error.
  void add_aside(std::string_view bytes);

  /// Both kinds, in the order in which they were read.
  std::string text() const;
  /// Nothing if it is over 1 MiB.
  std::optional<std::string> result() const;
  Printed printed() const;
  const std::vector<std::string>& found() const { return found_; }
  bool has(const std::string& search_text) const;
  bool has_any(const std::vector<std::string>& search_texts) const;

 private:
  std::vector<std::string> missing_;
  std::vector<std::string> found_;
  std::size_t longest_ = 0;
  std::string result_;  ///< up to just over its limit
  std::uint64_t result_size_ = 0;
  std::uint64_t result_digest_ = empty_digest;
  std::string head_;
  std::string tail_;
  std::string overlap_;  ///< the last bytes, in which a text may have begun
  std::uint64_t size_ = 0;
};

}  // namespace brownout
