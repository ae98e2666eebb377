#include "harness/checks/evidence.hpp"

#include <algorithm>

namespace brownout {
namespace {

bool is_stack_repeat(const Gap& gap, Duration allowance) {
  const Exchange& before = *gap.before;
  return before.reused && before.symptom == Symptom::dropped && gap.length <= allowance;
}

/// `attempts_before` had its key, but are in earlier chains: the client rejected a reply that looked good.
void find_gaps(Chain& chain, int attempts_before, Duration allowance) {
  constexpr std::size_t most_side_by_side = 8;
  chain.own_attempts = 1;
  int in_a_row = 1;
  int sure_waits = 0;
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
      chains_in_call(run.calls.size() + 1),
      effects_in_call(run.calls.size() + 1),
      undos_(run.effects.size()) {
  for (const auto& attempt : run.exchanges) {
    chains.resize(std::max<std::size_t>(chains.size(), attempt.chain));
    Chain& chain = chains[attempt.chain - 1];
    chain.attempts.push_back(&attempt);
    chain.answered = chain.answered || !attempt.failed;
    if (attempt.undoes != 0) undos_[attempt.undoes - 1].push_back(&attempt);
  }
  std::map<std::pair<int, std::string_view>, int> attempts_with_key;
  for (auto& chain : chains) {
    const Exchange& first = chain.first();
    const Call* own = call(first.call);
    chain.certain = !run.calls_mixed || !first.ref.empty();
    chain.obscured = unreachable(first.upstream, own ? own->start : Duration::zero(), chain.last().start);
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

bool RunEvidence::unreachable(std::string_view upstream, Duration from, Duration until) const {
  return std::ranges::any_of(run.windows, [&](const FaultWindow& window) {
    return window.hides_attempts && window.upstream == upstream && window.from <= until &&
           window.until >= from;
  });
}

Evidence::Evidence(const History& observed, const Expectations& expected)
    : history(observed), expect(expected), allowance(observed.allowance) {
  for (const auto& facts : history.routes) {
    routes_[facts.name] = &facts;
    if (!facts.undoes.empty()) undos_[facts.undoes].push_back(facts.name);
    for (const auto& primary : facts.fallback_for) stand_ins_[primary].push_back(facts.name);
  }
  runs.reserve(history.runs.size());
  for (const auto& run : history.runs) runs.emplace_back(run, static_cast<int>(runs.size()) + 1, allowance);
}

const RouteFacts& Evidence::route(const std::string& name) const {
  static const RouteFacts plain;
  const auto found = routes_.find(name);
  return found == routes_.end() ? plain : *found->second;
}

std::span<const std::string> Evidence::undone_through(const std::string& name) const {
  const auto found = undos_.find(name);
  return found == undos_.end() ? std::span<const std::string>{} : found->second;
}

bool Evidence::stands_in_for(const std::string& stand_in, const std::string& name) const {
  std::vector<std::string> reached{name};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const auto next = stand_ins_.find(reached[i]);
    if (next == stand_ins_.end()) continue;
    for (const auto& other : next->second) {
      if (std::ranges::count(reached, other) == 0) reached.push_back(other);
    }
  }
  return stand_in != name && std::ranges::count(reached, stand_in) > 0;
}

std::vector<const Chain*> Evidence::fallbacks_of(const RunEvidence& run, const Exchange& exchange) const {
  std::vector<const Chain*> found;
  if (!has_fallback(exchange.route) || !run.call(exchange.call)) return found;
  for (const Chain* chain : run.chains_in_call[exchange.call]) {
    if (stands_in_for(chain->first().route, exchange.route)) found.push_back(chain);
  }
  return found;
}

bool Evidence::undo_obscured(const RunEvidence& run, const Effect& effect) const {
  const Call* call = run.call(run.commit_of(effect).call);
  return std::ranges::any_of(undone_through(effect.route), [&](std::string_view undo) {
    return run.unreachable(undo.substr(0, undo.find('.')), effect.commit,
                           call ? call->end : run.run.duration);
  });
}

}  // namespace brownout
