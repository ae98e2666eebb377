#include "harness/checks/tally.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/identity/identity.hpp"
#include "core/model/describe.hpp"

namespace brownout {

void Tally::fail(Violation violation) {
  if (trusts_success_ && violation.call != 0 &&
      history_.runs[violation.run - 1].calls[violation.call - 1].accepted)
    return doubt(only_accepted(violation.run, violation.call), true);
  if (violation.routes.empty()) {
    violation.routes.insert(
        violation.exchanges.empty()
            ? ""
            : route_of(history_.runs[violation.run - 1].exchanges[violation.exchanges.front() - 1]));
  }
  for (const auto& route : violation.routes) {
    first_on_route.try_emplace(route, violation);
    failed_calls[route].emplace(violation.run, violation.call);
  }
  if (violation.run != 0) failed_runs.insert(violation.run);
  if (failures++ == 0) finding = std::move(violation);
  status = Status::fail;
}

void Tally::doubt(Violation unsure, bool declared) {
  if (status == Status::fail || (status == Status::inconclusive && (declared_doubt || !declared))) return;
  finding = std::move(unsure);
  status = Status::inconclusive;
  declared_doubt = declared;
}

void Tally::doubt_without_calls() {
  if (std::ranges::all_of(history_.runs, [](const Run& run) { return run.calls.empty(); }))
    doubt({{"[expect] says how calls are to end, and none was reported. Tell of each with POST /call"}},
          true);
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

std::set<std::string> troubled_routes(const RunEvidence& run, int call) {
  std::set<std::string> met;
  std::set<std::string> lasting;
  for (const Chain* chain : run.chains_in_call[call]) {
    if (std::ranges::all_of(chain->attempts, [](const Exchange* attempt) { return attempt->fault.empty(); }))
      continue;
    (chain->answered ? met : lasting).insert(route_of(chain->first()));
  }
  if (met.empty()) met.emplace();
  return lasting.empty() ? met : lasting;
}

Violation calls_are_mixed(const RunEvidence& run, const Exchange& exchange) {
  return {{fmt::format("concurrent calls share one port, so it is unknown which of them sent {}. Put "
                       "{{{{unique}}}} in the call's request, and give the route a `ref` that holds it",
                       describe(exchange))},
          run.number,
          0,
          {exchange.id}};
}

Violation only_accepted(int run, int call) {
  return {{"the service answered 202 and the work then met trouble, but it is unknown whether the service "
           "reports it as done "
           "or as failed. Add `poll`, `succeeded_when` and `failed_when` to [subject]"},
          run,
          call};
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
