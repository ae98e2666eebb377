#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/timing/hammering.hpp"
#include "harness/checks/timing/schedule.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

std::string show_band(const Band& band) {
  if (band.high == forever) return "at least " + format_duration(band.low);
  return band.low == band.high
             ? format_duration(band.low)
             : fmt::format("{} to {}", format_duration(band.low), format_duration(band.high));
}

/// After hints or hedges the client may be at any of several places of its schedule, but not between two.
bool fits_schedule(const Evidence& evidence, const ExpectedPolicy& policy, const Chain& chain,
                   const Gap& gap) {
  const Duration allowance = evidence.allowance;
  const ExpectedRetry& retry = policy.retry;
  constexpr int most_places = 64;
  // A wait is rounded to the nanosecond, by the client and here.
  const Duration slack = allowance + 1us;
  // A wait that begins with our reply can only grow while the subject waits for a CPU.
  const Duration early =
      gap.before->symptom == Symptom::error_status ? evidence.history.allowance + 1us : slack;
  const Duration held = gap.before->end - gap.before->start;
  const Duration hidden =
      gap.closed_late ? std::max(held - policy.timeout.value_or(0s), Duration::zero()) : 0s;
  const auto fits = [&](const Band& band) {
    return gap.length + hidden >= band.low - early && gap.length <= band.high + slack;
  };
  const bool by_place = retry.jitter && retry.jitter->kind == ExpectedJitter::Kind::range;
  if (!by_place || gap.latest_place - gap.earliest_place > most_places)
    return fits(*band_of(retry, chain, gap, allowance));
  for (int place = gap.earliest_place; place <= gap.latest_place; ++place) {
    if (fits(*band_of(retry, chain, {.earliest_place = place, .latest_place = place}, allowance)))
      return true;
  }
  return false;
}

std::optional<Violation> off_schedule(const Evidence& evidence, const ExpectedPolicy& policy,
                                      const Chain& chain) {
  for (const Gap& gap : chain.gaps) {
    const auto band = band_of(policy.retry, chain, gap, evidence.allowance);
    if (!band || fits_schedule(evidence, policy, chain, gap)) continue;
    return Violation{.message = {fmt::format("retry {} of {} came after {}", gap.latest_place + 1,
                                             describe(*gap.after), format_duration(gap.length)),
                                 fmt::format("{}", show_band(*band))},
                     .exchanges = {gap.before->id, gap.after->id},
                     .fix = {.title = "Does not keep to its retry schedule",
                             .program = "wait min(base * factor^n, max), times the jitter, before retry n.",
                             .scenario = "If its schedule is meant as it is, declare that in expect.retry."}};
  }
  return std::nullopt;
}

/// Chains that met the same failure on the same route.
struct SameFailure {
  std::vector<std::pair<const RunEvidence*, const Chain*>> chains;
  std::vector<std::vector<Duration>> waits;
};

void judge_undeclared(const SameFailure& group, Tally& tally) {
  const Pace pace = judge_pace(group.waits);
  if (pace == Pace::sound) return;
  const auto collapsed =
      std::ranges::find_if(group.waits, [](const auto& waits) { return collapse_in(waits).has_value(); });
  const auto waits = collapsed != group.waits.end() ? collapsed : std::ranges::find_if(group.waits, is_quick);
  const auto [run, chain] = group.chains[waits - group.waits.begin()];
  Violation seen{.run = run->number, .call = chain->first().call, .exchanges = chain->ids()};
  if (const auto at = collapse_in(*waits)) {
    seen.message = {fmt::format("the waits between retries of {} fell from {} to nothing, twice in a row",
                                describe(chain->first()), format_duration((*waits)[*at])),
                    "them to stay up"};
    seen.fix = {"Stops waiting after many retries",
                "cap the wait before it can overflow, and keep the count of attempts from starting again."};
  } else {
    seen.message = {fmt::format("{} retries of {} came {} apart on average", waits->size(),
                                describe(chain->first()), format_duration(mean_of(*waits))),
                    fmt::format("at least {}, or waits that grow", format_duration(least_mean_wait))};
    if (chain->first().retry_at)
      seen.fix = {"Retries at once when a hint is short",
                  "wait for the longer of the hint and your own backoff."};
  }
  if (pace == Pace::hammers || pace == Pace::collapses) return tally.fail(std::move(seen));
  tally.ask(Question::more_runs);
  seen.message = {seen.message.seen +
                  ", which jitter could do by chance. Add repeat = 32, or declare expect.retry"};
  tally.doubt(std::move(seen), pace == Pace::likely_hammers);
}

void judge_declared(const Evidence& evidence, const RunEvidence& run, const Chain& chain,
                    const ExpectedPolicy& policy, Tally& tally) {
  if (chain.met_refusal) return tally.doubt(attempts_are_hidden(run, "backoff"), policy.declared);
  if (chain.ambiguous) {
    return tally.doubt({{fmt::format("the call sends {} several times, so it is unknown which attempt a "
                                     "retry follows. Give the route a `ref` or a `key` that tells them apart",
                                     describe(chain.first()))},
                        run.number,
                        chain.first().call,
                        chain.ids()},
                       policy.declared);
  }
  auto seen = off_schedule(evidence, policy, chain);
  if (!seen) return;
  seen->run = run.number;
  seen->call = chain.first().call;
  tally.fail(std::move(*seen));
}

bool declares_schedule(const Expectations& expect) {
  return declares<&ExpectedPolicy::retry, &ExpectedRetry::base>(expect) ||
         declares<&ExpectedPolicy::retry, &ExpectedRetry::max>(expect);
}

void judge_backoff(const Evidence& evidence, Tally& tally) {
  std::map<std::tuple<std::string_view, Symptom, int>, SameFailure> undeclared;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const Exchange& first = chain.first();
    const ExpectedPolicy& policy = evidence.expect.policy_for(first);
    const bool has_schedule = policy.retry.base || policy.retry.max;
    if (!tally.can_follow(run, chain, policy.declared && has_schedule) || chain.gaps.empty()) return;
    tally.judged();
    if (has_schedule) judge_declared(evidence, run, chain, policy, tally);
    if (policy.retry.base) return;
    if (chain.last().attempts_by_stack() == std::ssize(chain.attempts) - 1) {
      if (evidence.history.learnt.hedged_routes.contains(first.route)) return;
      if (is_quick(chosen_waits(chain))) tally.ask(Question::hedges);
    }
    SameFailure& group = undeclared[{first.route, first.symptom, first.status}];
    group.chains.emplace_back(&run, &chain);
    group.waits.push_back(chosen_waits(chain));
  });
  for (const auto& [failure, group] : undeclared) judge_undeclared(group, tally);
  tally.conclude(fmt::format("the waits of {} were in order", counted(tally.judged_count(), "chain")),
                 no_retries);
}

}  // namespace

const Check checks::backoff{
    .id = "backoff",
    .dimension = Dimension::timing,
    .policy_unless = declares_schedule,
    .traits = {.waits = JudgedWaits::chosen},
    .trusts_chains = true,
    .measures_time = true,
    .pools_runs = true,
    .title = "Retries keep to their schedule",
    .why =
        "Retries that come too soon add load when the upstream can least take it; "
        "ones that come too late keep the user waiting.",
    .fix = {.title = "Retries without waiting", .program = "wait between attempts, and longer each time."},
    .judge = judge_backoff};

}  // namespace brownout
