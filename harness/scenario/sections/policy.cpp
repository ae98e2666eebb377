#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

std::optional<ExpectedJitter> read_jitter(Table& retry) {
  using Kind = ExpectedJitter::Kind;
  const Node* node = retry.find("jitter");
  if (!node) return std::nullopt;
  if (node->is(Node::Kind::string)) {
    constexpr std::array<ExpectedJitter, 5> named{
        {{}, {Kind::range, 0, 1}, {Kind::range, 0.5, 1}, {Kind::decorrelated}, {Kind::some}}};
    return named.at(
        choice_or<std::size_t>(retry, "jitter", {"none", "full", "equal", "decorrelated", "some"}, 0));
  }
  if (node->is(Node::Kind::list) && node->items.size() == 2) {
    const auto low = retry.number_of(node->items[0], "jitter", 0, 100);
    const auto high = retry.number_of(node->items[1], "jitter", 0, 100);
    if (!low || !high || *low <= *high) return ExpectedJitter{Kind::range, low.value_or(1), high.value_or(1)};
  }
  retry.report_error(
      "jitter", "`jitter` is not a kind or a range",
      R"(write "none", "full", "equal", "decorrelated", or the least and greatest factor: [0.75, 1.25])");
  return ExpectedJitter{};
}

}  // namespace

ExpectedRetry read_retry(Table& retry) {
  return {retry.count("attempts", 1, 1'000'000), retry.duration("base"), retry.number("factor", 1, 1000),
          retry.duration("max"), read_jitter(retry)};
}

ExpectedBreaker read_breaker(Table& breaker) {
  return {breaker.count("after", 1, 1'000'000), breaker.length("cooldown"),
          breaker.count("probes", 1, 1'000'000), choice_or(breaker, "per", {"upstream", "route"}, false)};
}

std::optional<std::vector<std::string>> read_retried_errors(Table& retry) {
  constexpr std::array<std::string_view, 7> classes{"4xx",     "5xx",       "timeout",  "connection",
                                                    "invalid", "transient", "throttled"};
  if (!retry.has("on")) return std::nullopt;
  std::vector<std::string> errors;
  for (const Node* item : retry.items("on")) {
    const bool is_status = is_digits(item->text);
    if (is_status) {
      errors.push_back(std::to_string(retry.integer_of(*item, "on", 300, 599).value_or(0)));
    } else if (const auto index = retry.choice_of(*item, "kind of error", classes)) {
      errors.emplace_back(classes.at(*index));
    }
  }
  return errors;
}

}  // namespace brownout
