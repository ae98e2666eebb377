#include "harness/checks/timing/hammering.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace brownout {
namespace {

using namespace std::chrono_literals;
using WaitsByChain = std::vector<std::vector<Duration>>;

/// Well under the promised 1 in 100,000, since an audit asks several times in each of many scenarios.
constexpr double rare_enough = 1e-7;
constexpr Duration next_to_nothing = 25ms;

bool collapse_in_chain(const std::vector<Duration>& waits) { return collapse_in(waits).has_value(); }

/// The middle wait at each place. A busy machine draws out a few waits by far, and those must not count.
std::vector<Duration> typical_waits(const WaitsByChain& chains) {
  WaitsByChain places;
  for (const auto& waits : chains) {
    places.resize(std::max(places.size(), waits.size()));
    for (std::size_t place = 0; place < waits.size(); ++place) places[place].push_back(waits[place]);
  }
  std::vector<Duration> typical;
  for (auto& waits : places) {
    std::ranges::sort(waits);
    typical.push_back((waits[(waits.size() - 1) / 2] + waits[waits.size() / 2]) / 2);
  }
  return typical;
}

bool grows(const WaitsByChain& chains) {
  std::vector<Duration> first;
  std::vector<Duration> last;
  for (const auto& waits : chains) {
    if (waits.size() < 3) continue;
    first.push_back(waits.front());
    last.push_back(waits.back());
  }
  for (auto* waits : {&first, &last}) std::ranges::sort(*waits);
  return last[last.size() / 2] >= 2 * first[first.size() / 2] + 10ms;
}

/// The chance that at least `count` of these independent events happen.
double chance_of_at_least(std::size_t count, const std::vector<double>& chances) {
  std::vector<double> exactly{1};
  for (const double chance : chances) {
    exactly.push_back(0);
    for (std::size_t n = exactly.size() - 1; n > 0; --n)
      exactly[n] = exactly[n] * (1 - chance) + exactly[n - 1] * chance;
    exactly[0] *= 1 - chance;
  }
  return std::accumulate(exactly.begin() + static_cast<std::ptrdiff_t>(count), exactly.end(), 0.0);
}

/// For the quickest client that is sound: full jitter from 25 ms, doubling up to a mean of 50 ms.
double chance_of_being_so_quick(const WaitsByChain& chains) {
  constexpr std::size_t most_waits = 200;
  constexpr std::array<Duration, 7> bounds{100us, 1ms, 3ms, 6ms, 12ms, 25ms, 50ms};
  double least = 1;
  for (const Duration bound : bounds) {
    std::vector<double> chances;
    std::size_t below = 0;
    for (const auto& waits : chains) {
      for (std::size_t place = 0; place < waits.size() && chances.size() < most_waits; ++place) {
        const Duration longest = place == 0 ? 25ms : place == 1 ? 50ms : 100ms;
        chances.push_back(std::min(to_seconds(bound) / to_seconds(longest), 1.0));
        below += waits[place] < bound ? 1 : 0;
      }
    }
    least = std::min(least, chance_of_at_least(below, chances));
  }
  return least * bounds.size();
}

/// For a client with full jitter, whose range reaches at least to the long wait that it was seen to make.
double chance_of_collapses(const WaitsByChain& chains) {
  constexpr std::size_t most_chains = 200;
  std::vector<double> chances;
  std::size_t collapsed = 0;
  for (const auto& waits : std::span(chains).first(std::min(chains.size(), most_chains))) {
    const auto at = collapse_in(waits);
    // Only an exact clock shows a wait of nothing at all.
    const bool exact = at && std::max(waits[*at + 1], waits[*at + 2]) == Duration::zero();
    const double share = to_seconds(exact ? 1us : next_to_nothing) / to_seconds(at ? waits[*at] : 1s);
    chances.push_back(std::min(share * share * static_cast<double>(waits.size()), 1.0));
    collapsed += at ? 1 : 0;
  }
  return chance_of_at_least(collapsed, chances);
}

/// Among hundreds of jittered waits, two short ones in a row are to be expected. An overflow would have shown
/// in the other chains that got as far.
bool collapses_are_stray(const WaitsByChain& chains) {
  constexpr std::size_t many_waits = 500;
  std::size_t waits = 0;
  std::size_t furthest = 0;
  for (const auto& chain : chains) {
    waits += chain.size();
    furthest = std::max(furthest, collapse_in(chain).value_or(0));
  }
  const auto got_past = [&](const auto& chain) { return chain.size() > furthest + 2 && !collapse_in(chain); };
  return waits >= many_waits &&
         std::ranges::count_if(chains, got_past) >= 2 * std::ranges::count_if(chains, collapse_in_chain);
}

}  // namespace

std::vector<Duration> chosen_waits(const Chain& chain) {
  std::vector<Duration> waits;
  for (const Gap& gap : chain.gaps) {
    const Exchange& before = *gap.before;
    // A hint of no time leaves the wait to the client. A pushback does not.
    if (gap.hinted &&
        (before.hint_sets_wait() || before.retry_at.value_or(forever) - before.end >= least_mean_wait))
      continue;
    waits.push_back(before.ending == Ending::client_left ? gap.after->start - before.start : gap.length);
  }
  return waits;
}

Duration mean_of(const std::vector<Duration>& waits) {
  return std::accumulate(waits.begin(), waits.end(), Duration{}) / std::ssize(waits);
}

bool is_quick(const std::vector<Duration>& waits) {
  return waits.size() >= 3 && mean_of(waits) < least_mean_wait;
}

std::optional<std::size_t> collapse_in(const std::vector<Duration>& waits) {
  for (std::size_t i = 0; i + 2 < waits.size(); ++i) {
    if (waits[i] >= 1s && std::max(waits[i + 1], waits[i + 2]) < next_to_nothing) return i;
  }
  return std::nullopt;
}

Pace judge_pace(const std::vector<std::vector<Duration>>& chains) {
  constexpr std::size_t enough_chains = 32;
  const Pace undecided = chains.size() < enough_chains ? Pace::needs_more_chains : Pace::sound;
  if (std::ranges::any_of(chains, collapse_in_chain)) {
    if (chance_of_collapses(chains) < rare_enough) return Pace::collapses;
    return collapses_are_stray(chains) ? Pace::sound : undecided;
  }
  if (std::ranges::none_of(chains, is_quick)) return Pace::sound;
  if (!is_quick(typical_waits(chains))) return Pace::sound;
  // One wait that a busy machine drew out would look like growth.
  if (grows(chains)) return chains.size() < 3 ? Pace::needs_more_chains : Pace::sound;
  const double chance = chance_of_being_so_quick(chains);
  if (chance < rare_enough) return Pace::hammers;
  return chance < 0.05 && undecided != Pace::sound ? Pace::likely_hammers : undecided;
}

}  // namespace brownout
