#pragma once

#include <cstdint>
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

/// The data in an exchange's reply: the strings and numbers of JSON, or the lines and cells of other text.
ReplyValues values_in(const Exchange& exchange);

}  // namespace brownout
