#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

/// The keys of one table of a scenario file. A getter gives nothing if its key is absent or wrong, and
/// reports what is wrong itself. A key that nobody asks for is reported as unknown.
class Settings {
 public:
  virtual bool has(std::string_view key) = 0;
  virtual bool is_table(std::string_view key) = 0;
  virtual std::optional<bool> flag(std::string_view key) = 0;
  virtual std::optional<std::int64_t> integer(std::string_view key, std::int64_t least,
                                              std::int64_t most) = 0;
  virtual std::optional<double> number(std::string_view key, double least, double most) = 0;
  virtual std::optional<std::string> text(std::string_view key) = 0;
  /// A list, or one string in place of it.
  virtual std::vector<std::string> texts(std::string_view key) = 0;
  /// Numbers from 1 in a list, or one in place of it.
  virtual std::vector<std::int64_t> ordinals(std::string_view key, std::int64_t most) = 0;
  /// The index of one of `names`, in any letter case.
  virtual std::optional<std::size_t> choice(std::string_view key,
                                            std::span<const std::string_view> names) = 0;
  virtual std::optional<Duration> duration(std::string_view key) = 0;
  /// A duration, or [least, greatest].
  virtual std::optional<std::array<Duration, 2>> duration_range(std::string_view key) = 0;
  virtual Pairs pairs(std::string_view key) = 0;
  /// The table's `headers`, and its `json` or `body`, with their placeholders checked.
  virtual std::optional<Reply> reply() = 0;

  /// Reports a problem at the key, or at the table if the key is absent.
  virtual void report_error(std::string_view key, std::string problem, std::string advice) = 0;

 protected:
  ~Settings() = default;
};

/// One of `names` as the enumerator at the same place.
template <class Enum>
Enum choice_or(Settings& settings, std::string_view key, std::initializer_list<std::string_view> names,
               Enum otherwise) {
  const auto index = settings.choice(key, {names.begin(), names.size()});
  return index ? static_cast<Enum>(*index) : otherwise;
}

}  // namespace brownout
