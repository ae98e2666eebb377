#include "harness/checks/result/observed_state.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

using Values = std::vector<std::string_view>;

struct StateLine {
  std::string_view text;
  Values values;
};
using StateLines = std::vector<StateLine>;

/// Such as 2026-01-31 and 12:30, which move on between any two runs, or may.
bool is_date_or_time(std::string_view value) {
  const auto has_shape = [&](std::string_view shape) {
    return value.size() >= shape.size() &&
           std::ranges::equal(shape, value.substr(0, shape.size()), [](char wanted, char c) {
             return wanted == '0' ? c >= '0' && c <= '9' : wanted == c;
           });
  };
  return has_shape("0000-00-00") || has_shape("00:00");
}

StateLines state_lines(std::string_view text) {
  constexpr std::string_view separators = " \t\r|,;=\"'()[]{}";
  StateLines lines;
  for (const auto line : split(text, '\n')) {
    Values values;
    for (std::size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
      auto value = line.substr(at, line.find_first_of(separators, at) - at);
      at += value.size();
      if (value.starts_with(':')) value.remove_prefix(1);
      // The rule under a table's head is as long as its widest value.
      if (value.find_first_not_of("-+") != std::string_view::npos)
        values.push_back(is_date_or_time(value) ? "(time)" : value);
    }
    if (!values.empty()) lines.push_back({trimmed(line), std::move(values)});
  }
  return lines;
}

/// Takes out of both the lines that are equal, one for one, and gives the first's.
StateLines take_common(StateLines& first, StateLines& second) {
  std::map<Values, int> in_second;
  for (const auto& line : second) ++in_second[line.values];
  StateLines common;
  std::map<Values, int> taken;
  std::erase_if(first, [&](const StateLine& line) {
    if (in_second[line.values]-- <= 0) return false;
    common.push_back(line);
    ++taken[line.values];
    return true;
  });
  std::erase_if(second, [&](const StateLine& line) { return taken[line.values]-- > 0; });
  return common;
}

int small_number(std::string_view value) {
  int number = 0;
  if (is_digits(value) && value.size() <= 3)
    std::from_chars(value.data(), value.data() + value.size(), number);
  return number;
}

/// A number in the first of several columns.
bool begins_with_serial(const StateLine& line) {
  const auto rest =
      trimmed(line.text.substr(line.values[0].data() + line.values[0].size() - line.text.data()));
  return line.values.size() > 1 && is_digits(line.values[0]) && rest.find_first_of("|,") == 0;
}

/// The places at which the reference's two runs differ, by the number of values in a line.
class VaryingPlaces {
 public:
  VaryingPlaces(const StateLines& first, const StateLines& second) {
    std::map<std::pair<std::size_t, std::size_t>, std::array<std::multiset<std::string_view>, 2>> columns;
    for (std::size_t run = 0; const StateLines* lines : {&first, &second}) {
      for (const auto& line : *lines) {
        for (std::size_t i = 0; i < line.values.size(); ++i)
          columns[{line.values.size(), i}].at(run).insert(line.values[i]);
      }
      ++run;
    }
    for (const auto& [place, values] : columns) {
      if (values[0] != values[1]) places_.insert(place);
    }
  }

  void blank_out(StateLines& lines) const {
    for (auto& line : lines) {
      for (std::size_t i = 0; i < line.values.size(); ++i) {
        if (places_.contains({line.values.size(), i})) line.values[i] = {};
      }
    }
  }

 private:
  std::set<std::pair<std::size_t, std::size_t>> places_;
};

/// A count that grows from run to run would pass for a value that varies, and hide any difference.
bool is_a_growing_count(const StateLine& first, const StateLine& second) {
  for (std::size_t i = begins_with_serial(first) ? 1 : 0;
       i < std::min(first.values.size(), second.values.size()); ++i) {
    const int before = small_number(first.values[i]);
    const int after = small_number(second.values[i]);
    if (before < after && after <= 2 * before) return true;
  }
  return false;
}

/// A database does not take back the id that a transaction drew before it was rolled back.
bool differ_only_in_serials(StateLines missing, StateLines surplus) {
  for (StateLines* lines : {&missing, &surplus}) {
    for (auto& line : *lines) {
      if (!line.values[0].empty() && begins_with_serial(line)) line.values[0] = {};
    }
  }
  take_common(missing, surplus);
  return missing.empty() && surplus.empty();
}

StateDifference difference_of(const StateLines& missing, const StateLines& surplus) {
  const auto quoted = [](const StateLines& lines) { return '"' + clip(lines.front().text, 80) + '"'; };
  if (differ_only_in_serials(missing, surplus)) {
    return {fmt::format("printed {} in place of {}, which may be only another serial id. Leave such ids out",
                        quoted(surplus), quoted(missing))};
  }
  if (missing.empty())
    return {fmt::format("printed {} too many: {}", counted(surplus.size(), "line"), quoted(surplus)), true};
  if (surplus.empty())
    return {fmt::format("printed {} too few: {}", counted(missing.size(), "line"), quoted(missing)), true};
  return {fmt::format("printed {} in place of {}", quoted(surplus), quoted(missing)), true};
}

}  // namespace

std::optional<StateDifference> compare_state(std::string_view observed,
                                             const std::array<std::string_view, 2>& usual) {
  const StateDifference piles_up{
      "prints more after each run, even with no fault. Clear that state in `setup`"};
  StateLines varying = state_lines(usual[0]);
  StateLines again = state_lines(usual[1]);
  if (varying.size() != again.size()) return piles_up;
  StateLines missing = take_common(varying, again);
  const bool grows = varying.size() == 1 && is_a_growing_count(varying[0], again[0]);
  StateLines surplus = state_lines(observed);
  take_common(missing, surplus);
  const VaryingPlaces places(varying, again);
  for (StateLines* lines : {&varying, &again, &surplus}) places.blank_out(*lines);
  StateLines unmatched = varying;
  take_common(unmatched, again);
  if (!unmatched.empty())
    return StateDifference{
        "prints lines of other shapes after each run, even with no fault. Print only the columns that "
        "matter"};
  take_common(varying, surplus);
  missing.insert(missing.end(), varying.begin(), varying.end());
  if (missing.empty() && surplus.empty()) return grows ? std::optional(piles_up) : std::nullopt;
  return difference_of(missing, surplus);
}

}  // namespace brownout
