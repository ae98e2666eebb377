#include "harness/checks/tally.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/identity/identity.hpp"

namespace brownout {

void Tally::fail(Violation violation) {
  if (failures++ == 0) finding = std::move(violation);
  status = Status::fail;
}

void Tally::doubt(Violation unsure, bool declared) {
  if (status == Status::fail || (status == Status::inconclusive && (declared_doubt || !declared))) return;
  finding = std::move(unsure);
  status = Status::inconclusive;
  declared_doubt = declared;
}

bool Tally::can_follow(const RunEvidence& run, const Chain& chain, bool declared) {
  // What was answered at once has no retry to be confused about.
  if (!chain.certain && chain.first().failed && status != Status::fail)
    doubt(calls_are_mixed(run, chain.first()), declared);
  return chain.certain;
}

void Tally::conclude(std::string passed, std::string_view nothing) {
  if (status != Status::skip) return;
  if (judged_ > 0) status = Status::pass;
  finding.message.seen = judged_ > 0 ? std::move(passed) : std::string(nothing);
}

Violation calls_are_mixed(const RunEvidence& run, const Exchange& exchange) {
  return {{fmt::format("concurrent calls share one port, so it is unknown which of them sent {}. Put "
                       "{{{{unique}}}} in the call's request, and give the route a `ref` that holds it",
                       describe(exchange))},
          run.number,
          0,
          {exchange.id}};
}

Violation attempts_are_hidden(const RunEvidence& run, std::string_view check) {
  return {
      {fmt::format(
          R"(attempts that could not connect are not seen. Use kind = "reset" in place of the refusal, or add skip = ["{}"] to [expect])",
          check)},
      run.number};
}

Violation may_be_one_request(const RunEvidence& run, const Exchange& earlier, const Exchange& later) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string_view> names;
  for (const Field* field : differing_fields(earlier, later)) {
    if (field->role == FieldRole::content && names.size() < most_named) names.emplace_back(field->name);
  }
  const auto settle =
      names.empty()
          ? ""
          : fmt::format(
                R"(; or on the route, ignore = ["{}"] if it is a retry, and ref = "{{{{{}}}}}" if not)",
                fmt::join(names, R"(", ")"), names.front());
  return {{fmt::format("{} may or may not repeat an earlier request. Add reference = true{}", describe(later),
                       settle)},
          run.number,
          later.call,
          {earlier.id, later.id}};
}

}  // namespace brownout
