#include "harness/checks/result/reference_output.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

int count_in(const OutputLines::Counts& counts, std::uint64_t value) {
  const auto found = counts.find(value);
  return found == counts.end() ? 0 : found->second;
}

int total_of(const std::map<std::string, int>& numbers) {
  int total = 0;
  for (const auto& [number, count] : numbers) total += count;
  return total;
}

struct LineData {
  std::vector<std::uint64_t> values;
  std::vector<bool> covers;  ///< for each word
};

LineData data_in(const std::vector<std::string_view>& words, const ReplyValues& values) {
  LineData data{.covers = std::vector<bool>(words.size())};
  for (std::size_t start = 0; start < words.size(); ++start) {
    std::uint64_t state = 0;
    for (std::size_t end = start; end < std::min(start + most_words_in_value, words.size()); ++end) {
      state = mix(state, digest(words[end]));
      if (!values.contains(state)) continue;
      data.values.push_back(state);
      for (std::size_t i = start; i <= end; ++i) data.covers[i] = true;
    }
  }
  return data;
}

/// Each word counts once, so that a list on one line keeps its shape however many items it has.
std::uint64_t shape_of(const std::vector<std::string_view>& words, const LineData& data) {
  std::unordered_set<std::string_view> seen;
  std::uint64_t shape = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!data.covers[i] && !is_figure(words[i]) && seen.insert(words[i]).second)
      shape = mix(shape, digest(words[i]));
  }
  return shape;
}

}  // namespace

bool is_figure(std::string_view word) {
  return has_digit(word) || iequals(word, "true") || iequals(word, "false");
}

ReplyValues values_of_call(const std::array<const RunEvidence*, 2>& runs, int call) {
  ReplyValues values;
  if (printed_by(runs, call)[0].empty()) return values;
  for (const RunEvidence* run : runs) {
    for (const Chain* chain : run->chains_in_call[call]) values.merge(values_in(chain->last()));
  }
  return values;
}

std::array<std::string_view, 2> printed_by(const std::array<const RunEvidence*, 2>& runs, int call) {
  return {runs[0]->call(call)->printed.view(), runs[1]->call(call)->printed.view()};
}

ReferenceOutput::ReferenceOutput(const ReplyValues& values, const std::array<std::string_view, 2>& texts,
                                 std::string_view name)
    : values_(values), texts_(texts), salt_(name.empty() ? 0 : digest(name)) {
  for (std::size_t i = 0; i < texts.size(); ++i) outputs_.at(i) = read(texts.at(i));
}

ReplyValues ReferenceOutput::steady_values() const {
  ReplyValues steady;
  for (const auto& [value, count] : outputs_[0].values) {
    if (reference_count(value) > 0) steady.emplace(value, values_.at(value));
  }
  return steady;
}

OutputLines ReferenceOutput::read(std::string_view output) const {
  constexpr std::size_t shortest_word = 3;
  OutputLines lines;
  for (const auto line : split(output, '\n')) {
    const auto words = words_in(line);
    const LineData data = data_in(words, values_);
    const std::uint64_t shape = shape_of(words, data);
    lines.shapes.insert(shape);
    if (!data.values.empty()) lines.shapes_with_data.insert(shape);
    const int is_usual = outputs_[0].shapes.contains(shape) ? 1 : 0;
    for (const auto value : data.values) {
      ++lines.values[value];
      lines.values_in_reference_lines[value] += is_usual;
    }
    std::uint64_t place = shape + salt_;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (is_figure(words[i])) {
        place = mix(place, 1);
        ++lines.numbers[place][std::string(words[i])];
      } else if (!data.covers[i]) {
        place = digest(words[i], shape + salt_);
      }
      if (data.covers[i] || words[i].size() < shortest_word) continue;
      auto& [anywhere, in_usual_lines] = lines.words[words[i]];
      ++anywhere;
      in_usual_lines += is_usual;
    }
  }
  return lines;
}

int ReferenceOutput::reference_count(std::uint64_t value) const {
  const std::string& text = values_.at(value);
  const bool is_small_number = text.size() < 3 && has_digit(text);
  const int count = count_in(outputs_[0].values, value);
  return !is_small_number && count == count_in(outputs_[1].values, value) ? count : 0;
}

std::optional<std::string> ReferenceOutput::missing_value(const OutputLines& other,
                                                          const Digests& excused) const {
  std::optional<std::string> first;
  for (const auto& [value, text] : values_) {
    if (!excused.contains(value) && count_in(other.values, value) < reference_count(value))
      first = std::min(first.value_or(text), text);
  }
  return first;
}

std::optional<std::string> ReferenceOutput::repeated_value(const OutputLines& other,
                                                           const Digests& suspects) const {
  std::optional<std::string> first;
  for (const auto& [value, text] : values_) {
    const int in_reference = suspects.contains(value) ? reference_count(value) : 0;
    if (in_reference > 0 && count_in(other.values_in_reference_lines, value) > in_reference)
      first = std::min(first.value_or(text), text);
  }
  return first;
}

std::vector<ReferenceOutput::Number> ReferenceOutput::changed_numbers(const OutputLines& other) const {
  std::vector<Number> changed;
  for (const auto& [place, in_reference] : outputs_[0].numbers) {
    if (!outputs_[1].numbers.contains(place) || outputs_[1].numbers.at(place) != in_reference) continue;
    const auto now = other.numbers.find(place);
    // With smaller pages it prints more numbers, and some of the usual ones less often.
    const bool has_more = now != other.numbers.end() && total_of(now->second) > total_of(in_reference);
    const auto gone = std::ranges::find_if(in_reference, [&](const auto& number) {
      return now == other.numbers.end() || !now->second.contains(number.first) ||
             (!has_more && now->second.at(number.first) < number.second);
    });
    if (gone == in_reference.end()) continue;
    changed.push_back({place, gone->first});
    for (const auto& [number, count] : now == other.numbers.end() ? in_reference : now->second) {
      if (!in_reference.contains(number)) changed.back().now = number;
    }
  }
  return changed;
}

std::vector<ReferenceOutput::Word> ReferenceOutput::changed_words(const OutputLines& other) const {
  std::vector<Word> changed;
  for (const auto& [word, in_reference] : outputs_[0].words) {
    const auto counts_in = [&](const OutputLines& lines) {
      const auto found = lines.words.find(word);
      return found == lines.words.end() ? std::array{0, 0} : found->second;
    };
    const int usual = in_reference[0];
    const auto [anywhere, in_usual_lines] = counts_in(other);
    if (counts_in(outputs_[1])[0] == usual && (anywhere < usual || in_usual_lines > usual))
      changed.push_back({digest(word, salt_), word, anywhere < usual});
  }
  std::ranges::sort(changed, {}, &Word::text);
  return changed;
}

bool ReferenceOutput::lacks_a_line(const OutputLines& other) const {
  return std::ranges::any_of(outputs_[0].shapes, [&](std::uint64_t shape) {
    return outputs_[1].shapes.contains(shape) && !other.shapes.contains(shape);
  });
}

bool ReferenceOutput::lacks_a_line_of_data(const OutputLines& other) const {
  return !outputs_[0].shapes_with_data.empty() && other.shapes_with_data.empty();
}

}  // namespace brownout
