#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/timing/schedule.hpp"
#include "harness/checks/timing/spread.hpp"

namespace brownout {
namespace {

constexpr std::size_t fewest_chains = 8;

/// The waits at one place of the schedule, over all chains under one policy.
struct NthWaits {
  std::vector<Duration> waits;
  Duration width{};  ///< of the declared range
  Violation sample;
};

bool expects_jitter(const ExpectedRetry& retry) {
  return retry.jitter &&
         (retry.jitter->kind != ExpectedJitter::Kind::range || retry.jitter->low < retry.jitter->high);
}

/// Without a declared schedule, the range is taken from the waits themselves; "some" means a fifth or more.
Duration visible_width(const ExpectedRetry& retry, const NthWaits& place, const Spread& spread) {
  if (retry.base) return place.width;
  const ExpectedJitter& jitter = *retry.jitter;
  const double share =
      jitter.kind == ExpectedJitter::Kind::range ? (jitter.high - jitter.low) / jitter.high : 0.2;
  return from_seconds(to_seconds(spread.median) * share);
}

/// Why it could not be judged, if so.
std::string_view judge_policy(const Evidence& evidence, const ExpectedRetry& retry,
                              const std::map<int, NthWaits>& places, Tally& tally) {
  // A correct client is accused by chance less often than this.
  constexpr double beyond_doubt = 1e-5;
  const Duration quiet = evidence.allowance / 3;
  double chance = 1;
  Duration widest{};
  Duration most_apart{};
  const NthWaits* first = nullptr;
  for (const auto& [index, place] : places) {
    if (place.waits.size() < fewest_chains) continue;
    const Spread spread(place.waits);
    const Duration width = visible_width(retry, place, spread);
    chance *= spread.chance_within(width);
    widest = std::max(widest, width);
    most_apart = std::max(most_apart, spread.range);
    if (!first) first = &place;
  }
  if (!first) return "jitter shows only over eight or more chains that retry; set repeat = 12";
  if (widest <= evidence.allowance) return "the range of the jitter is too narrow to tell from timer noise";
  if (chance < beyond_doubt && most_apart <= (retry.base ? evidence.allowance : quiet)) {
    Violation seen = first->sample;
    seen.message = {fmt::format("{} chains kept one schedule, to within {}", first->waits.size(),
                                format_duration(most_apart)),
                    fmt::format("waits that differ by up to {}", format_duration(widest))};
    tally.fail(std::move(seen));
    return "";
  }
  if (most_apart <= quiet)
    return "the waits differ too little to tell jitter from timer noise; raise `repeat`";
  tally.judged();
  return "";
}

void judge_jitter(const Evidence& evidence, Tally& tally) {
  std::vector<std::pair<ExpectedRetry, std::map<int, NthWaits>>> policies;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const ExpectedPolicy& expected = evidence.expect.policy_for(chain.first());
    const ExpectedRetry& retry = expected.retry;
    // What looks like the retries of a heartbeat or a poll is its interval.
    const auto* usual = evidence.reference ? evidence.reference->counts_of(
                                                 chain.first().call, chain.first().detail.identity.content)
                                           : nullptr;
    const bool may_be_periodic =
        !expected.declared && usual && (usual->optional || usual->pace > Duration::zero());
    if (!expects_jitter(retry) || !tally.can_follow(run, chain) || chain.gaps.empty() || chain.ambiguous ||
        chain.met_refusal || may_be_periodic)
      return;
    auto policy = std::ranges::find(policies, retry, &decltype(policies)::value_type::first);
    if (policy == policies.end()) policy = policies.insert(policy, {retry, {}});
    for (const Gap& gap : chain.gaps) {
      if (gap.hinted || gap.closed_late || gap.earliest_place != gap.latest_place) continue;
      NthWaits& place = policy->second[gap.latest_place];
      const auto band = band_of(retry, chain, gap, {});
      // Decorrelated waits at the cap are all alike by right, and so count for nothing.
      const bool capped =
          retry.jitter->kind == ExpectedJitter::Kind::decorrelated && band && band->high == retry.max;
      if (place.waits.empty()) place.sample = {{}, run.number, chain.first().call, chain.ids()};
      if (band && band->high != forever && !capped)
        place.width =
            place.waits.empty() ? band->high - band->low : std::min(place.width, band->high - band->low);
      place.waits.push_back(gap.length);
    }
  });
  std::string_view nothing = "no jitter is expected, or nothing was retried";
  for (const auto& [retry, places] : policies) nothing = judge_policy(evidence, retry, places, tally);
  tally.conclude("the waits differ from chain to chain", nothing);
}

}  // namespace

const Check checks::jitter{
    .id = "jitter",
    .dimension = Dimension::timing,
    .policy_unless = declares<&ExpectedPolicy::retry, &ExpectedRetry::jitter>,
    .trusts_chains = true,
    .measures_time = true,
    .pools_runs = true,
    .title = "Waits differ from client to client",
    .why =
        "Clients that failed together and wait alike come back together, and knock the upstream over again.",
    .fix =
        {"Retries in step with every other client",
         "multiply each wait by a random factor, from a source that is seeded differently in each process."},
    .judge = judge_jitter};

}  // namespace brownout
