#include "harness/checks/evidence/run_evidence.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

namespace brownout {
namespace {

bool is_stack_repeat(const Gap& gap, Duration allowance) {
  const Exchange& before = *gap.before;
  return before.reused && before.symptom == Symptom::dropped && gap.length <= allowance;
}

/// A request that was not processed may be sent again at once, and that is no attempt. But not for ever.
bool is_free_repeat(const Gap& gap, int& in_a_row, Duration allowance) {
  constexpr int most_in_a_row = 20;
  const bool was_unprocessed = gap.before->symptom == Symptom::unprocessed;
  in_a_row = was_unprocessed && gap.length <= allowance ? in_a_row + 1 : 0;
  return was_unprocessed && in_a_row <= most_in_a_row;
}

/// `attempts_before` had its key, but are in earlier chains: the client rejected a reply that looked good.
void find_gaps(Chain& chain, int attempts_before, Duration allowance) {
  constexpr std::size_t most_side_by_side = 8;
  chain.own_attempts = 1;
  int in_a_row = 1;
  int sure_waits = 0;
  int free_repeats = 0;
  for (std::size_t i = 1; i < chain.attempts.size(); ++i) {
    Gap gap{.before = chain.attempts[i - 1],
            .after = chain.attempts[i],
            .earliest_place = sure_waits,
            .latest_place = attempts_before + static_cast<int>(i - 1)};
    // In virtual time a hedge can win, and end the slow attempt, at the very moment when it arrives.
    const bool tied = gap.before->end == gap.after->start;
    const bool hedge = tied ? gap.after->overlapped : gap.before->end > gap.after->start;
    // After a hedge, the wait begins when the last of the attempts that ran side by side is over.
    for (std::size_t j = i - std::min(i, most_side_by_side); j < i; ++j) {
      const Exchange* earlier = chain.attempts[j];
      if (earlier->end > gap.before->end && earlier->end <= gap.after->start) gap.before = earlier;
      gap.hinted =
          gap.hinted || (earlier->retry_at && (j + 1 == i || earlier->end > chain.attempts[i - 1]->start));
    }
    gap.length = gap.after->start - gap.before->end;
    gap.closed_late = left_for_next(*gap.before, *gap.after, allowance);
    if (gap.after->follows) {
      // A redirect leaves its count as it is.
      if (starts_afresh(*gap.before, *gap.after)) {
        sure_waits = 0;
        in_a_row = 1;
      }
      continue;
    }
    if (is_free_repeat(gap, free_repeats, allowance)) continue;
    if (gap.after->corrected) {
      // A client renews its token at once, and may then start its schedule and its count again.
      // One that renews it on every attempt is in a loop.
      sure_waits = 0;
      in_a_row = gap.before->corrected ? in_a_row + 1 : 1;
      chain.own_attempts = std::max(chain.own_attempts, in_a_row);
    }
    if (gap.after->corrected || (!hedge && is_stack_repeat(gap, allowance))) continue;
    chain.own_attempts = std::max(chain.own_attempts, ++in_a_row);
    if (hedge) continue;
    chain.gaps.push_back(gap);
    if (!gap.hinted) ++sure_waits;
    // After a pushback, gRPC starts its backoff again.
    if (gap.hinted && gap.before->hint_sets_wait()) sure_waits = 0;
  }
}

}  // namespace

Duration Chain::end() const { return std::ranges::max(attempts, {}, &Exchange::end)->end; }

std::vector<int> Chain::ids() const {
  constexpr std::size_t most = 50;
  std::vector<int> found;
  for (const Exchange* attempt : std::span(attempts).first(std::min(attempts.size(), most)))
    found.push_back(attempt->id);
  return found;
}

RunEvidence::RunEvidence(const Run& observed, int run_number, Duration allowance)
    : run(observed),
      number(run_number),
      all_succeeded(are_all_successes(run.calls)),
      chains_in_call(run.calls.size() + 1),
      effects_in_call(run.calls.size() + 1),
      undos_(run.effects.size()) {
  std::unordered_map<std::uint64_t, std::size_t> unattributed;
  for (const auto& attempt : run.exchanges) {
    chains.resize(std::max<std::size_t>(chains.size(), attempt.chain));
    Chain& chain = chains[attempt.chain - 1];
    chain.attempts.push_back(&attempt);
    // A route's own redirect is an answer only until it is followed.
    chain.answered = (chain.answered && !attempt.follows) || !attempt.failed;
    chain.ambiguous = chain.ambiguous || attempt.ambiguous;
    if (run.calls_mixed && attempt.call == 0) ++unattributed[attempt.detail.identity.content];
    if (attempt.undoes != 0) undos_[attempt.undoes - 1].push_back(&attempt);
  }
  std::map<std::pair<int, std::string_view>, int> attempts_with_key;
  for (auto& chain : chains) {
    const Exchange& first = chain.first();
    const Call* own = call(first.call);
    const bool named = !first.ref.empty() || !first.key.empty();
    chain.certain =
        !run.calls_mixed || first.call != 0 || named || unattributed[first.detail.identity.content] == 1;
    chain.met_refusal = met_refusal(first.upstream, own ? own->start : Duration::zero(), chain.last().start);
    int unkeyed = 0;
    int& before = first.key.empty() ? unkeyed : attempts_with_key[{first.request, first.key}];
    find_gaps(chain, before, allowance);
    before += static_cast<int>(chain.attempts.size());
    chains_in_call[own ? first.call : 0].push_back(&chain);
  }
  for (const auto& effect : run.effects) {
    const int owner = commit_of(effect).call;
    effects_in_call[call(owner) ? owner : 0].push_back(&effect);
  }
}

const Call* RunEvidence::call(int call_number) const {
  return call_number >= 1 && call_number <= std::ssize(run.calls) ? &run.calls[call_number - 1] : nullptr;
}

const std::vector<const Exchange*>& RunEvidence::undos_of(const Effect& effect) const {
  return undos_[&effect - run.effects.data()];
}

bool RunEvidence::met_refusal(std::string_view upstream, Duration from, Duration until) const {
  return std::ranges::any_of(run.windows, [&](const FaultWindow& window) {
    return window.hides_attempts && window.upstream == upstream && window.from <= until &&
           window.until >= from;
  });
}

const ModelTurn* RunEvidence::turn_that_asked(const Exchange& request) const {
  const Exchange* turn = request.detail.turn ? nullptr : turn_before(request);
  return turn && !turn->detail.turn->tool.empty() ? turn->detail.turn.get() : nullptr;
}

const Exchange* RunEvidence::first_struck() const {
  const auto found =
      std::ranges::find_if(run.exchanges, [](const Exchange& one) { return !one.fault.empty(); });
  return found == run.exchanges.end() ? nullptr : &*found;
}

std::vector<const Call*> RunEvidence::calls_at(Duration moment) const {
  constexpr std::ptrdiff_t most_searched = 2000;
  std::vector<const Call*> found;
  const auto end = std::ranges::upper_bound(run.calls, moment, {}, &Call::start);
  for (auto call = end - std::min(most_searched, end - run.calls.begin()); call != end; ++call) {
    if (call->end >= moment) found.push_back(&*call);
  }
  return found;
}

bool left_for_next(const Exchange& attempt, const Exchange& next, Duration allowance) {
  return attempt.ending == Ending::client_left && std::chrono::abs(next.start - attempt.end) < allowance;
}

}  // namespace brownout
