#include <map>
#include <tuple>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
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
bool fits_schedule(const ExpectedRetry& retry, const Chain& chain, const Gap& gap, Duration allowance) {
  constexpr int most_places = 64;
  // A wait is rounded to the nanosecond, by the client and here.
  const Duration slack = allowance + 1us;
  const auto fits = [&](const Band& band) {
    return gap.length >= band.low - slack && gap.length <= band.high + slack;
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

std::optional<Violation> off_schedule(const Evidence& evidence, const ExpectedRetry& retry,
                                      const Chain& chain) {
  for (const Gap& gap : chain.gaps) {
    const auto band = band_of(retry, chain, gap, evidence.allowance);
    if (!band || fits_schedule(retry, chain, gap, evidence.allowance)) continue;
    return Violation{
        .message = {fmt::format("retry {} of {} came after {}", gap.latest_place + 1, describe(*gap.after),
                                format_duration(gap.length)),
                    fmt::format("{}", show_band(*band))},
        .exchanges = {gap.before->id, gap.after->id},
        .fix =
            "wait min(base * factor^n, max), times the jitter, before retry n; or declare the client's real "
            "schedule in expect.retry. If these are separate requests, tell them apart with a `ref`."};
  }
  return std::nullopt;
}

/// The waits that a client chose itself, in one chain or in several.
struct Pace {
  Duration total{};
  int count = 0;

  void add(const Chain& chain) {
    for (const Gap& gap : chain.gaps) {
      if (gap.hinted) continue;
      total += gap.length;
      ++count;
    }
  }
  bool hammers() const { return count >= 3 && total / count < least_mean; }

  static constexpr Duration least_mean = 50ms;
};

/// Chains that met the same thing on the same route.
using FailureKey = std::tuple<std::string_view, std::string_view, int>;

FailureKey failure_key_of(const Chain& chain) {
  return {chain.first().route, chain.first().fault, chain.first().status};
}

/// Full jitter makes one chain in many quick by chance, so the chains in the same plight must agree.
std::optional<Violation> hammering(const Chain& chain, const Pace& of_all) {
  Pace own;
  own.add(chain);
  if (!own.hammers() || !of_all.hammers()) return std::nullopt;
  return Violation{.message = {fmt::format("{} retries of {} came {} apart on average", own.count,
                                           describe(chain.first()), format_duration(own.total / own.count)),
                               fmt::format("at least {}", format_duration(Pace::least_mean))},
                   .exchanges = chain.ids()};
}

void judge_backoff(const Evidence& evidence, Tally& tally) {
  std::map<FailureKey, Pace> paces;
  each_chain(evidence, [&](const RunEvidence&, const Chain& chain) {
    if (chain.certain && !chain.obscured) paces[failure_key_of(chain)].add(chain);
  });
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    if (chain.first().failed && !tally.can_follow(chain)) return;
    if (chain.gaps.empty() || !chain.certain) return;
    if (chain.obscured) return tally.cannot_judge(attempts_are_hidden);
    tally.judged();
    const ExpectedRetry& retry = evidence.expect.policy_for(chain.first()).retry;
    auto seen = off_schedule(evidence, retry, chain);
    if (!seen && !retry.base) seen = hammering(chain, paces[failure_key_of(chain)]);
    if (!seen) return;
    seen->run = run.number;
    seen->call = chain.first().call;
    tally.fail(std::move(*seen));
  });
  tally.conclude(fmt::format("the waits of {} were in order", counted(tally.judged_count(), "chain")),
                 no_retries);
}

}  // namespace

const Check checks::backoff{.id = "backoff",
                            .dimension = Dimension::timing,
                            .traits = {.waits = JudgedWaits::chosen},
                            .title = "Retries keep to their schedule",
                            .why =
                                "Retries that come too soon add load when the upstream can least take it; "
                                "ones that come too late keep the user waiting.",
                            .fix =
                                "wait between attempts, and longer each time. If these are separate requests "
                                "and not retries, give the route a `ref`.",
                            .judge = judge_backoff};

}  // namespace brownout
