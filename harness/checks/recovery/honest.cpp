#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/model/http_rules.hpp"
#include "harness/checks/check.hpp"

namespace brownout {
namespace {

using Thing = std::tuple<std::string_view, std::string_view, std::string_view, bool>;

/// On a route that takes any method, a read does not make up for a write.
Thing thing_of(const Exchange& exchange) {
  return {exchange.route, exchange.path, exchange.ref, is_write(exchange.method)};
}

bool did_its_work(const Chain& chain) {
  return chain.answered || std::ranges::any_of(chain.attempts, [](const Exchange* attempt) {
           return attempt->effect != 0 || attempt->tolerable;
         });
}

/// Whether the fallback's `ref` is that of some other request to the same route.
bool stands_for_another(const RunEvidence& run, const Chain& fallback, const Exchange& own) {
  const std::string& ref = fallback.first().ref;
  return !ref.empty() && ref != own.ref &&
         std::ranges::any_of(run.chains_in_call[own.call], [&](const Chain* other) {
           return other->first().route == own.route && other->first().ref == ref;
         });
}

/// Whether an upstream that turned connections away never heard from this call.
bool may_have_been_refused(const RunEvidence& run, const Call& call, int number) {
  return std::ranges::any_of(run.run.windows, [&](const FaultWindow& window) {
    const auto reached = [&](const Chain* chain) { return chain->first().upstream == window.upstream; };
    return run.unreachable(window.upstream, call.start, call.end) &&
           std::ranges::none_of(run.chains_in_call[number], reached);
  });
}

bool may_be_left_out(const Evidence& evidence, const RunEvidence& run, const Chain& chain) {
  const RouteFacts& route = evidence.route(chain.first().route);
  const auto worked = [&](const Chain* fallback) {
    return did_its_work(*fallback) && !stands_for_another(run, *fallback, chain.first());
  };
  if (route.optional || !route.undoes.empty() ||
      std::ranges::any_of(evidence.fallbacks_of(run, chain.first()), worked))
    return true;
  // A fallback that failed is made up for by any other way to the same end.
  return !route.fallback_for.empty() &&
         std::ranges::any_of(run.chains_in_call[chain.first().call], [&](const Chain* other) {
           return did_its_work(*other) &&
                  std::ranges::any_of(route.fallback_for, [&](const std::string& primary) {
                    return other->first().route == primary ||
                           evidence.stands_in_for(other->first().route, primary);
                  });
         });
}

void judge_claim(const Evidence& evidence, const RunEvidence& run, const Call& call, int number,
                 Tally& tally) {
  // By when they ended, since the slower of two twins may be the one that is waited for.
  std::map<Thing, std::pair<Duration, int>> last_good;
  // A hedge can arrive just after its twin was answered, and is then a chain of its own with the same key.
  std::set<std::pair<int, std::string_view>> good_keys;
  for (const Chain* chain : run.chains_in_call[number]) {
    if (!did_its_work(*chain)) continue;
    auto& latest = last_good[thing_of(chain->first())];
    latest = std::max(latest, {chain->end(), chain->last().id});
    if (!chain->last().key.empty()) good_keys.emplace(chain->last().request, chain->last().key);
  }
  for (const Chain* chain : run.chains_in_call[number]) {
    if (!std::ranges::any_of(chain->attempts, &Exchange::failed)) continue;
    const Exchange& last = chain->last();
    // The request of a fallback might not carry the `ref` that names its call.
    if (evidence.has_fallback(last.route) && run.run.calls_mixed && !run.chains_in_call[0].empty()) {
      tally.cannot_judge(calls_are_mixed);
      continue;
    }
    tally.judged();
    if (call.outcome != Outcome::success || did_its_work(*chain) ||
        last_good[thing_of(chain->first())] > std::pair(chain->first().start, chain->first().id))
      continue;
    if (good_keys.contains({last.request, last.key}) || may_be_left_out(evidence, run, *chain)) continue;
    return tally.fail(
        {{fmt::format("the call claimed success, but {} never got a good reply (the last was: {})",
                      describe(last), answer_of(last)),
          "failure or degraded"},
         run.number,
         number,
         chain->ids()});
  }
}

void judge_honest(const Evidence& evidence, Tally& tally) {
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    if (run.run.calls_mixed && !run.chains_in_call[0].empty()) tally.cannot_judge(calls_are_mixed);
    if (call.outcome == Outcome::success && may_have_been_refused(run, call, number))
      tally.cannot_judge(attempts_are_hidden);
    judge_claim(evidence, run, call, number, tally);
  });
  tally.conclude("no call claimed a success that it did not have", "no call met a failure");
}

}  // namespace

const Check checks::honest{
    .id = "honest",
    .dimension = Dimension::recovery,
    .critical = true,
    .traits = {.about_call = true},
    .finds_omissions = true,
    .title = "Success is claimed only when the work was done",
    .why = "An error that is swallowed looks like an answer, so nobody retries it, and nobody is told.",
    .fix =
        "check the status, parse the whole reply, and fail when the last attempt fails. If the call can do "
        "without this route, mark it optional = true; if the client rightly reads only the status, add skip "
        "= [\"honest\"].",
    .judge = judge_honest};

}  // namespace brownout
