#include "harness/checks/result/observed_state.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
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

void add_values(std::string_view word, Values& values) {
  if (word.starts_with(':')) word.remove_prefix(1);
  if (is_date_or_time(word)) return values.push_back("(time)");
  for (const auto value : split(word, ':')) {
    // A database does not take back the id that a transaction drew before it was rolled back.
    const bool is_serial = is_digits(value) && !values.empty() && iequals(values.back(), "id");
    // The rule under a table's head is as long as its widest value.
    if (value.find_first_not_of("-+") != std::string_view::npos) values.push_back(is_serial ? "(id)" : value);
  }
}

StateLines state_lines(std::string_view text) {
  constexpr std::string_view separators = " \t\r|,;=/\"'()[]{}";
  StateLines lines;
  for (const auto line : split(text, '\n')) {
    Values values;
    for (std::size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
      const auto word = line.substr(at, line.find_first_of(separators, at) - at);
      at += word.size();
      add_values(word, values);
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

/// A number in the first of several columns.
bool begins_with_serial(const StateLine& line) {
  const auto end = line.text.find_first_not_of("0123456789 ");
  return line.values.size() > 1 && end != 0 && line.text.find_first_of("|,\t") == end &&
         end != std::string_view::npos;
}

bool is_null(std::string_view value) {
  return iequals(value, "null") || iequals(value, "none") || iequals(value, "nil") || value == "undefined";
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
      if (values[0] == values[1]) continue;
      may_be_null_[place] =
          std::ranges::any_of(values[0], is_null) || std::ranges::any_of(values[1], is_null);
    }
  }

  void blank_out(StateLines& lines) const {
    for (auto& line : lines) {
      for (std::size_t i = 0; i < line.values.size(); ++i) {
        const auto place = may_be_null_.find({line.values.size(), i});
        // Any id may stand for another, but not the lack of one.
        if (place != may_be_null_.end() && (place->second || !is_null(line.values[i]))) line.values[i] = {};
      }
    }
  }

 private:
  std::map<std::pair<std::size_t, std::size_t>, bool> may_be_null_;  ///< has each varying place
};

bool are_near_numbers(std::string_view first, std::string_view second) {
  constexpr double most_apart = 100;
  constexpr double least_epoch = 1e9;
  const auto number_in = [](std::string_view text) {
    double number = 0;
    const auto* end =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
    // An amount has at most cents, and a measured time or a random share has more.
    const bool is_amount =
        end == text.data() + text.size() && text.size() - std::min(text.find('.'), text.size()) <= 3;
    return is_amount && number < least_epoch ? number : std::nan("");
  };
  return std::abs(number_in(first) - number_in(second)) <= most_apart;
}

/// A count or a balance that each run moves on would pass for a value that varies, and hide any difference.
bool drifts(const StateLine& first, const StateLine& second) {
  bool has_moved = false;
  for (std::size_t i = begins_with_serial(first) ? 1 : 0;
       i < std::min(first.values.size(), second.values.size()); ++i) {
    if (first.values[i] == second.values[i]) continue;
    if (!are_near_numbers(first.values[i], second.values[i])) return false;
    has_moved = true;
  }
  return has_moved;
}

bool differ_only_in_serials(StateLines missing, StateLines surplus) {
  for (StateLines* lines : {&missing, &surplus}) {
    for (auto& line : *lines) {
      if (begins_with_serial(line)) line.values[0] = {};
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
    return {fmt::format("printed {} too many: {}", counted(surplus.size(), "line"), quoted(surplus)), true,
            false, true};
  if (surplus.empty())
    return {fmt::format("printed {} too few: {}", counted(missing.size(), "line"), quoted(missing)), true,
            true, false};
  return {fmt::format("printed {} in place of {}", quoted(surplus), quoted(missing)), true, true, true};
}

}  // namespace

std::optional<StateDifference> compare_state(std::string_view observed,
                                             const std::array<std::string_view, 2>& in_reference) {
  StateDifference piles_up{
      "prints a state that each run adds to, even with no fault. Clear that state in `setup`"};
  StateLines varying = state_lines(in_reference[0]);
  StateLines again = state_lines(in_reference[1]);
  if (varying.size() != again.size()) return piles_up;
  StateLines missing = take_common(varying, again);
  const bool grows = !std::ranges::equal(varying, again, std::not_fn(drifts));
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
