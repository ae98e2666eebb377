#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Comparing and cutting words as people and protocols write them.
namespace brownout {

std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool same_letters(std::string_view first, std::string_view second);
std::string_view trimmed(std::string_view text);

/// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The candidate that takes the fewest edits to reach, if it takes at most `most_edits`.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates,
                                   std::size_t most_edits);

}  // namespace brownout
