#include "core/base/strings.hpp"

#include <algorithm>
#include <numeric>

#include <boost/url/grammar/ci_string.hpp>
#include <fmt/format.h>

namespace brownout {
namespace {

namespace grammar = boost::urls::grammar;

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t change = grammar::to_lower(from[i - 1]) == grammar::to_lower(to[j - 1]) ? 0 : 1;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + change});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), grammar::to_lower);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), grammar::to_upper);
  return result;
}

bool iequals_of_one_size(std::string_view first, std::string_view second) {
  return grammar::ci_is_equal(first, second);
}

void append_all(std::string& text, std::initializer_list<std::string_view> pieces) {
  std::size_t end = text.size();
  for (const auto piece : pieces) end += piece.size();
  std::size_t at = text.size();
  text.resize(end);
  for (const auto piece : pieces) at += piece.copy(&text[at], piece.size());
}

std::string bare_name(std::string_view name) {
  std::string bare = lower(name);
  std::erase_if(bare, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return bare;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != std::string_view::npos; }

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (!text.empty() && std::ranges::count(list, text) == 0) list.push_back(text);
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string counted(std::size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(number), noun, number == 1 ? "" : "s");
}

std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates,
                                   std::size_t most_edits) {
  constexpr std::size_t longest_compared = 200;
  std::optional<std::string> best;
  std::size_t fewest = 0;
  for (const std::string_view candidate : candidates) {
    const auto edits = edits_between(word.substr(0, longest_compared), candidate.substr(0, longest_compared));
    if (edits > most_edits || (best && edits >= fewest)) continue;
    best = candidate;
    fewest = edits;
  }
  return best;
}

std::string in_network_order(std::uint64_t number, unsigned bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

}  // namespace brownout
