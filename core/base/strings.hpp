#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace brownout {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// Only ASCII letters have a case here, as in HTTP.
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool iequals_of_one_size(std::string_view first, std::string_view second);
/// Inline, since most names that are compared differ in size.
inline bool iequals(std::string_view first, std::string_view second) {
  return first.size() == second.size() && iequals_of_one_size(first, second);
}
/// Its letters and digits in lower case, so that `page_size`, `PageSize` and `page[size]` are one name.
std::string bare_name(std::string_view name);
std::string_view trimmed(std::string_view text);

/// With one check of its room, where a chain of `append` has one for each.
void append_all(std::string& text, std::initializer_list<std::string_view> pieces);

/// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}
/// Unless it is empty, or there already.
void add_once(std::vector<std::string>& list, const std::string& text);

/// One or more, and nothing else.
bool is_digits(std::string_view text);
bool has_digit(std::string_view text);

/// "1 request", "12,000 requests".
std::string counted(std::size_t number, std::string_view noun);

/// The candidate that takes the fewest edits to reach, if it takes at most `most_edits`.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates,
                                   std::size_t most_edits);

std::string in_network_order(std::uint64_t number, unsigned bytes);

}  // namespace brownout
