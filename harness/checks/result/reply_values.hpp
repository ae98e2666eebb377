#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/history.hpp"

namespace brownout {

/// A value is known by at most so many of its first words.
inline constexpr std::size_t most_words_in_value = 4;

/// Runs of letters and digits. A number, a date or a time of day is one word.
std::vector<std::string_view> words_in(std::string_view text);

/// The text of each value, by the digest of its first words.
using ReplyValues = std::unordered_map<std::uint64_t, std::string>;

/// The data in a body: the strings and numbers of JSON, or the lines and cells of other text.
ReplyValues values_in(std::string_view body);
/// Those of its reply, but for what its path shows that the client knew already.
ReplyValues values_in(const Exchange& exchange);

/// The words that have no digit, and so are no id, count or time.
std::set<std::string_view> wording_of(std::string_view text);

/// Finds values where no space parts them, as in the file of a database.
class ValueFinder {
 public:
  explicit ValueFinder(const ReplyValues& values);

  /// Text as it is. Of other bytes, the values in them, each on a line.
  std::string as_text(std::string_view bytes) const;

 private:
  static constexpr std::size_t shortest = 4;
  static constexpr std::size_t longest = 24;

  std::unordered_map<std::string_view, std::string_view> by_beginning_;
  std::unordered_map<std::string_view, std::set<std::size_t>> lengths_;  ///< of those, by their first bytes
};

}  // namespace brownout
