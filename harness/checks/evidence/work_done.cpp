#include "harness/checks/evidence/work_done.hpp"

namespace brownout {

WorkDone::WorkDone(const CallWork& work) : work_(work) {
  for (const Operation& operation : work.operations) {
    const RequestIdentity& identity = operation.identity();
    const Exchange& last = operation.last();
    if (!first_failure_ && (operation.met_only_refusals() || operation.request->failed))
      first_failure_ = &operation;
    if (operation.met_only_refusals() || (operation.done.least == 0 && !operation.got_tolerable_reply()))
      continue;
    ++done_[identity.content];
    ++done_[identity.target];
    if (!work.counts_of(identity.content)) ++unusual_[identity.target];
    const Twin twin{operation.chains.back()->end(), &last};
    Twin& latest = twins_[operation.request->request];
    if (!latest.last || twin.end >= latest.end) latest = twin;
    if (!operation.answered || !last.has_good_status()) continue;
    has_other_work_ = true;
    answered_.insert(identity.content);
    // A prompt that tells of the failure is new too, and fetches nothing.
    if (last.may_change_server() || last.method == "HEAD" || last.detail.request.asks_model) continue;
    paths_read_.insert(digest(last.path + last.query, digest(last.upstream)));
    if (!work.counts_of(last.payload_digest)) last_unusual_read_ = std::max(last_unusual_read_, last.id);
  }
}

bool WorkDone::makes_up_for(const Operation& operation) const {
  if (!work_.reference) return has_answered_twin(operation);

  const RequestIdentity& identity = operation.identity();
  const ReferenceCounts* in_reference = work_.counts_of(identity.content);
  // The loser of a race, or a watch, is left unanswered even when nothing goes wrong.
  if (in_reference && in_reference->done == 0 && operation.last().ending != Ending::replied) return true;
  // Items that are stamped anew for each request can only be counted.
  if (work_.batches.is_batch(*operation.request))
    return work_.batches.was_delivered(*operation.request) || work_.batches.is_complete(*operation.request);
  if (in_reference)
    return is_enough(identity.content) || (is_enough(identity.target) && unusual_.contains(identity.target));

  if (work_.counts_of(identity.target)) return is_enough(identity.target);
  const bool follows_failure = first_failure_ && first_failure_ < &operation;
  return (follows_failure && !work_.reference->targets.contains(identity.target)) ||
         has_answered_twin(operation);
}

bool WorkDone::has_read_otherwise(const Operation& operation) const {
  const Exchange& request = *operation.request;
  return last_unusual_read_ > (operation.met_only_refusals() ? 0 : request.id) ||
         paths_read_.contains(digest(request.path + request.query, digest(request.upstream)));
}

bool WorkDone::is_enough(std::uint64_t identity) const {
  return done_.contains(identity) && done_.at(identity) >= work_.counts_of(identity)->done;
}

/// A hedge can be the one that is given up, or arrive just after the first attempt was answered.
bool WorkDone::has_answered_twin(const Operation& operation) const {
  const auto twin = twins_.find(operation.request->request);
  if (twin == twins_.end()) return false;
  const Exchange& first = *operation.request;
  return std::pair(twin->second.end, twin->second.last->id) > std::pair(first.start, first.id) ||
         (!first.key.empty() && first.key == twin->second.last->key);
}

}  // namespace brownout
