// What the Comparison does with an output, or with a file that holds data among other things.
#include <algorithm>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/checks/result/comparison.hpp"

namespace brownout {
namespace {

using enum Difference::Weight;

Difference about(Difference::Weight weight, Difference::Kind kind, std::string_view what,
                 std::string_view value) {
  return {weight, kind, fmt::format(R"({} "{}")", what, clip(value, 60))};
}

/// What stands in `text` beyond the whole of `expected`, if it does so in one place.
std::string_view inserted_in(std::string_view text, std::string_view expected) {
  if (expected.empty() || text.size() <= expected.size()) return "";
  const std::size_t before = std::ranges::mismatch(expected, text).in1 - expected.begin();
  return text.ends_with(expected.substr(before)) ? text.substr(before, text.size() - expected.size()) : "";
}

/// A program that writes as it reads has written what came before the cut, and may write it again.
std::string_view repeated_fragment(std::string_view text, std::string_view expected,
                                   const Received& received) {
  constexpr std::size_t shortest = 4;
  const auto inserted = received.cut_replies.empty() ? "" : trimmed(inserted_in(text, expected));
  if (inserted.size() < shortest) return "";
  // Where the fragment and the whole begin alike, it is seen from some point within it, and wraps around.
  const std::size_t half = inserted.size() / 2;
  const auto has_half = [&](std::string_view whole) {
    return whole.find(inserted.substr(0, half)) != std::string_view::npos ||
           whole.find(inserted.substr(half)) != std::string_view::npos;
  };
  const auto words = words_in(inserted);
  const auto is_from = [&](std::string_view reply) {
    if (reply.find(inserted.substr(0, 4096)) != std::string_view::npos ||
        (half >= 8 && has_half(reply.substr(0, inserted.size() + 1))))
      return true;
    const auto own = words_in(reply);
    const std::unordered_set<std::string_view> known(own.begin(), own.end());
    return !words.empty() && std::ranges::all_of(words, [&](auto word) { return known.contains(word); });
  };
  const bool names_request = !words.empty() && std::ranges::all_of(words, [&](auto word) {
    return received.words_of_failed_requests.contains(word);
  });
  return !names_request && (has_half(expected) || half < shortest) &&
                 std::ranges::any_of(received.cut_replies, is_from)
             ? inserted
             : "";
}

}  // namespace

bool Comparison::is_derived(std::uint64_t place) const {
  if (!reference_.derived_numbers) questions_.kinds.insert(Question::derived_numbers);
  return reference_.derived_numbers && reference_.derived_numbers->contains(place);
}

/// Data that the program has put into another form. A figure may be a total, which is not always the same.
std::optional<Difference> Comparison::of_derived_words(const ReferenceOutput& expected,
                                                       const OutputLines& lines) const {
  using enum Difference::Kind;
  if (received_.other_data || !received_.excused.empty()) return std::nullopt;
  // The output of a program that saves what it gets only says how that went.
  if (!expected.is_of_file() && reference_.saves_replies()) return std::nullopt;
  for (const auto& word : expected.changed_words(lines)) {
    if (is_figure(word.text) && (word.is_missing || !expected.is_of_file())) continue;
    const bool is_suspect = word.is_missing || !received_.repeated.empty();
    if (is_suspect && is_derived(word.place))
      return word.is_missing ? about(sure, missing, "lacks", word.text)
                             : about(sure, surplus, "repeats", word.text);
  }
  return std::nullopt;
}

std::optional<Difference> Comparison::of_text(const ReferenceOutput& expected, std::string_view text) const {
  using enum Difference::Kind;
  const OutputLines lines = expected.read(text);
  if (const auto value = expected.missing_value(lines, received_.excused))
    return about(sure, missing, "lacks", *value);
  if (const auto value = expected.repeated_value(lines, received_.repeated))
    return about(sure, surplus, "repeats", *value);
  if (const auto part = repeated_fragment(text, expected.steady_text(), received_); !part.empty())
    return about(sure, surplus, "repeats", part);
  if (auto word = of_derived_words(expected, lines)) return word;
  if (!received_.totals_must_match && !received_.is_strict) return std::nullopt;
  for (const auto& number : expected.changed_numbers(lines)) {
    if (lines.numbers.contains(number.place) && is_derived(number.place))
      return about(
          received_.totals_must_match ? sure : unexplained, changed,
          number.now.empty() ? "lacks" : fmt::format(R"(has "{}" in place of)", clip(number.now, 60)),
          number.in_reference);
  }
  if (expected.lacks_a_line(lines)) return Difference{unexplained, missing, "lacks a line"};
  return std::nullopt;
}

std::optional<Difference> Comparison::of_output(const CallWork& work, std::string_view text) const {
  const ReplyValues values = values_of_call(work.reference_runs, work.number);
  const ReferenceOutput expected(values, printed_by(work.reference_runs, work.number));
  auto difference = of_text(expected, text);
  // A program that leaves its result in files prints how much it has moved, and how fast.
  if (difference && difference->kind == Difference::Kind::changed && reference_.saves_replies())
    difference->weight = unexplained;
  if (difference && difference->weight == sure) return difference;
  const auto whole = trimmed(expected.steady_text());
  for (const Chain* chain : work.reference_runs[0]->chains_in_call[work.number]) {
    const ExchangeDetail& detail = chain->last().detail;
    if (whole.empty() || !detail.reply || trimmed(*detail.reply) != whole ||
        received_.excused_sources.contains(detail.identity.content))
      continue;
    const auto printed = trimmed(text);
    if (printed.find(whole) != std::string_view::npos) break;
    return Difference{sure, Difference::Kind::changed,
                      fmt::format("differs from the reply at byte {}",
                                  std::ranges::mismatch(whole, printed).in1 - whole.begin() + 1)};
  }
  return difference;
}

}  // namespace brownout
