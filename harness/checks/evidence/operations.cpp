#include "harness/checks/evidence/operations.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/model/http_rules.hpp"
#include "harness/checks/evidence/byte_fates.hpp"
#include "harness/checks/evidence/item_fates.hpp"
#include "harness/checks/evidence/resumed.hpp"
#include "harness/checks/evidence/stand_ins.hpp"
#include "harness/checks/result/unread_body.hpp"

namespace brownout {
namespace {

Fate own_fate(const Operation& operation) {
  const Exchange& last = operation.last();
  // What is not there is as good as deleted.
  if (operation.answered || (last.method == "DELETE" && last.status == 404)) return Fate::done;
  Fate fate = Fate::missing;
  for (const Chain* chain : operation.chains) {
    for (const Exchange* attempt : chain->attempts) {
      if (attempt->effect != 0 || attempt->detail.carried_out) return Fate::done;
      // A redirect is no answer to a write, nor to a client that followed it.
      const bool is_redirect = attempt->status / 100 == 3;
      if (attempt->tolerable && (!is_redirect || (attempt == &last && !is_write(last.method))))
        fate = Fate::unread;
    }
  }
  return fate;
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
  for (const Effect* effect : work.run.effects_in_call[work.number]) {
    const auto own = by_chain.find(work.run.commit_of(*effect).chain);
    if (own != by_chain.end()) work.operations[own->second].effects.push_back(effect);
  }
  for (Operation& operation : work.operations) operation.fate = own_fate(operation);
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

/// Counts what a call got done, to tell whether it still needed an operation that failed.
class DoneSoFar {
 public:
  explicit DoneSoFar(const CallWork& work) : work_(work) {
    for (const Operation& operation : work.operations) {
      if (operation.fate == Fate::missing || operation.met_only_refusals()) continue;
      ++done_[operation.identity().content];
      ++done_[operation.identity().target];
      if (!work.counts_of(operation.identity().content)) ++unusual_[operation.identity().target];
      const Twin twin{operation.chains.back()->end(), &operation.last()};
      Twin& latest = twins_[operation.request->request];
      if (!latest.last || twin.end >= latest.end) latest = twin;
    }
  }

  bool makes_up_for(const Operation& operation, bool after_failure) const {
    if (!work_.reference) return has_answered_twin(operation);

    const RequestIdentity& identity = operation.identity();
    const ReferenceCounts* in_reference = work_.counts_of(identity.content);
    // The loser of a race, or a watch, is left unanswered even when nothing goes wrong.
    if (in_reference && in_reference->done == 0 && operation.last().ending != Ending::replied) return true;
    // Items that are stamped anew for each request can only be counted.
    if (work_.batches.is_batch(*operation.request))
      return work_.batches.was_delivered(*operation.request) || work_.batches.is_complete(*operation.request);
    if (in_reference)
      return is_enough(identity.content) ||
             (is_enough(identity.target) && unusual_.contains(identity.target));

    if (work_.counts_of(identity.target)) return is_enough(identity.target);
    return (after_failure && !work_.reference->targets.contains(identity.target)) ||
           has_answered_twin(operation);
  }

 private:
  struct Twin {
    Duration end{};
    const Exchange* last = nullptr;
  };

  bool is_enough(std::uint64_t identity) const {
    return done_.contains(identity) && done_.at(identity) >= work_.counts_of(identity)->done;
  }

  /// A hedge can be the one that is given up, or arrive just after the first attempt was answered.
  bool has_answered_twin(const Operation& operation) const {
    const auto twin = twins_.find(operation.request->request);
    if (twin == twins_.end()) return false;
    const Exchange& first = *operation.request;
    return std::pair(twin->second.end, twin->second.last->id) > std::pair(first.start, first.id) ||
           (!first.key.empty() && first.key == twin->second.last->key);
  }

  const CallWork& work_;
  std::unordered_map<std::uint64_t, int> done_;
  std::unordered_map<std::uint64_t, int> unusual_;
  std::unordered_map<int, Twin> twins_;
};

bool is_open(const Operation& operation) { return operation.fate == Fate::missing; }

void mark_not_required(CallWork& work, const Routes& routes, const Learnt& learnt) {
  const DoneSoFar done(work);
  bool after_failure = false;
  for (Operation& operation : work.operations) {
    const RouteFacts& route = routes[operation.request->route];
    const bool is_needless = route.optional || !route.undoes.empty();
    if (is_open(operation) && (is_needless || done.makes_up_for(operation, after_failure)))
      operation.fate = Fate::needless;
    if (is_open(operation) && found_nothing(operation) && learnt.tells_not_found_apart)
      operation.fate = Fate::absent;
    after_failure = after_failure || operation.met_only_refusals() || operation.request->failed;
  }
}

}  // namespace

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
  gather_chains(work);
  work.batches = Batches(work);
  const bool may_hide = work.is_comparable() && !work.run.run.windows.empty();
  if (may_hide) add_hidden_operations(work);
  link_declared_stand_ins(work, routes);
  if (std::ranges::any_of(work.operations, is_open)) mark_not_required(work, routes, learnt);
  settle_fates_of_bytes(work, routes);
  settle_fates_of_items(work, routes);
  for (Operation& operation : work.operations) {
    if (operation.answered && !routes[operation.request->route].optional && skipped_byte(work, operation))
      operation.fate = Fate::missing;
  }
  if (!work.ended_in(Outcome::success) || std::ranges::none_of(work.operations, is_open)) return;
  link_undeclared_stand_ins(work);
  excuse_unread_bodies(work);
}

}  // namespace brownout
