#include "harness/checks/evidence/operations.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/model/http_rules.hpp"
#include "harness/checks/evidence/byte_work.hpp"
#include "harness/checks/evidence/excuses.hpp"
#include "harness/checks/evidence/item_counts.hpp"
#include "harness/checks/evidence/resumed.hpp"
#include "harness/checks/evidence/stand_ins.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {
namespace {

template <class Holds>
bool any_attempt(const Operation& operation, Holds holds) {
  return std::ranges::any_of(operation.chains,
                             [&](const Chain* chain) { return std::ranges::any_of(chain->attempts, holds); });
}

/// Some servers say no in a 200. Then the reply to a repeat has words that the first one lacks, where the
/// wording is the same in any run with no fault.
bool was_refused_in_words(const CallWork& work, const Exchange& first, const Exchange& repeat) {
  const auto in_reference = work.reference_attempts.find(first.detail.identity.content);
  if (!first.failed || repeat.detail.real_reply.empty() || in_reference == work.reference_attempts.end())
    return false;
  const auto usual = wording_of(first.detail.real_reply);
  const auto has_usual_wording = [&](const Exchange* one) {
    return wording_of(one->detail.real_reply) == usual;
  };
  return std::ranges::all_of(in_reference->second, has_usual_wording) &&
         !std::ranges::includes(usual, wording_of(repeat.detail.real_reply));
}

void gather_chains(CallWork& work) {
  std::unordered_map<int, std::size_t> by_chain;
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    const auto replaced = by_chain.find(chain->first().replaces);
    std::size_t index = replaced == by_chain.end() ? work.operations.size() : replaced->second;
    // One part of a batch does not make up for another.
    if (replaced != by_chain.end() && work.operations[index].answered &&
        is_part_of(chain->first(), *work.operations[index].request))
      index = work.operations.size();
    if (index == work.operations.size()) work.operations.push_back({.request = &chain->first()});
    by_chain[chain->first().chain] = index;
    work.operations[index].chains.push_back(chain);
    work.operations[index].answered = work.operations[index].answered || chain->answered;
  }
  std::unordered_map<int, const Exchange*> first_commits;
  for (const Effect* effect : work.run.effects_in_call[work.number]) {
    const Exchange& write = work.run.commit_of(*effect);
    const Exchange& first = *first_commits.try_emplace(write.request, &write).first->second;
    const auto own = by_chain.find(write.chain);
    if (own != by_chain.end() && (&first == &write || !was_refused_in_words(work, first, write)))
      work.operations[own->second].effects.push_back(effect);
  }
}

/// What the reference asks of an upstream that turned this call away, and that the call never got to ask.
void add_hidden_operations(CallWork& work) {
  std::unordered_map<std::uint64_t, int> seen;
  for (const Operation& operation : work.operations) {
    ++seen[operation.identity().content];
    ++seen[operation.identity().target];
  }
  std::vector<Operation> hidden;
  for (const Chain* in_reference : work.reference_runs[0]->chains_in_call[work.number]) {
    const RequestIdentity& identity = in_reference->first().detail.identity;
    const auto is_short = [&](std::uint64_t id) { return seen[id] < work.counts_of(id)->done; };
    if (!work.met_refusal(in_reference->first().upstream) || !is_short(identity.content) ||
        !is_short(identity.target))
      continue;
    ++seen[identity.content];
    ++seen[identity.target];
    hidden.push_back({.request = &in_reference->first()});
  }
  work.operations.insert(work.operations.begin(), hidden.begin(), hidden.end());
}

/// Each protocol has its own unit of work: a request, the items of a batch, or what bytes ask of a database.
void count_what_was_done(CallWork& work) {
  const ItemCounts items(work);
  const ByteWork bytes(work);
  for (Operation& operation : work.operations) {
    const Exchange& last = operation.last();
    if (last.detail.sent) {
      operation.done = bytes.done_of(operation);
    } else if (!operation.met_only_refusals() && operation.request->failed &&
               !operation.request->detail.items.empty()) {
      operation.done = Interval::exactly(items.lost_place(*operation.request) == 0 ? 1 : 0);
    } else if (operation.answered && operation.was_split() && work.batches.is_batch(last)) {
      operation.done = Interval::exactly(work.batches.was_delivered(*operation.request) ? 1 : 0);
    } else if (operation.answered) {
      operation.done = Interval::exactly(skipped_byte(work, operation) ? 0 : 1);
    } else {
      // What is not there is as good as deleted.
      const bool is_gone = !operation.met_only_refusals() && last.method == "DELETE" && last.status == 404;
      const auto took_effect = [](const Exchange* attempt) {
        return attempt->effect != 0 || attempt->detail.carried_out;
      };
      operation.done = Interval::exactly(is_gone || any_attempt(operation, took_effect) ? 1 : 0);
    }
  }
}

}  // namespace

bool Operation::was_applied() const { return any_attempt(*this, std::mem_fn(&Exchange::was_applied)); }

bool Operation::got_tolerable_reply() const {
  return any_attempt(*this, [this](const Exchange* attempt) {
    // A redirect is no answer to a write, nor to a client that followed it.
    return attempt->tolerable &&
           (attempt->status / 100 != 3 || (attempt == &last() && !is_write(attempt->method)));
  });
}

bool Operation::has_only_broken_body() const {
  return !answered && !met_only_refusals() && last().has_good_status() &&
         last().symptom != Symptom::soft_error;
}

const Exchange* CallWork::in_reference(const Operation& operation) const {
  const auto found = reference_attempts.find(operation.identity().content);
  return found == reference_attempts.end() ? nullptr : found->second.back();
}

bool Operation::was_split() const {
  constexpr int too_large = 413;
  return chains.size() > 1 && chains.front()->last().status == too_large && is_part_of(last(), *request);
}

bool CallWork::is_comparable() const {
  return call && reference && std::ranges::all_of(reference_runs, [&](const RunEvidence* reference_run) {
           return reference_run->call(number) && reference_run->call(number)->outcome == Outcome::success;
         });
}

bool CallWork::compares_state() const {
  const auto can_be_compared = [](const RunEvidence* one) { return one->all_succeeded && one->run.observed; };
  return reference && can_be_compared(&run) && std::ranges::all_of(reference_runs, can_be_compared);
}

bool CallWork::met_refusal(std::string_view upstream) const {
  return call && run.met_refusal(upstream, call->start, call->end);
}

bool found_nothing(const Operation& operation) {
  const Exchange& last = operation.last();
  return !operation.met_only_refusals() && last.may_read() && is_not_found(last.status);
}

void build_operations(CallWork& work, const Routes& routes, const Learnt& learnt) {
  if (work.is_comparable()) {
    for (const Chain* chain : work.reference_runs[0]->chains_in_call[work.number])
      work.reference_attempts[chain->first().detail.identity.content].push_back(&chain->last());
  }
  gather_chains(work);
  work.batches = Batches(work);
  if (work.is_comparable() && !work.run.run.windows.empty()) add_hidden_operations(work);
  count_what_was_done(work);
  link_stand_ins(work, routes);
  apply_excuses(work, routes, learnt);
}

}  // namespace brownout
