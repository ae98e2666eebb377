#include "harness/checks/evidence/byte_work.hpp"

#include <algorithm>
#include <ranges>

namespace brownout {
namespace {

template <class Visit>
void each_byte_exchange(const RunEvidence& run, int call, Visit visit) {
  for (const Chain* chain : run.chains_in_call[call]) {
    for (const Exchange* attempt : chain->attempts) {
      if (attempt->detail.sent) visit(*attempt, *attempt->detail.sent);
    }
  }
}

template <class Key>
int latest_of(const std::map<Key, int>& all, const std::type_identity_t<Key>& key) {
  const auto found = all.find(key);
  return found == all.end() ? 0 : found->second;
}

const Exchange* last_failure_of(const Operation& operation) {
  if (operation.met_only_refusals()) return operation.request;
  const auto attempts = operation.chains.back()->attempts | std::views::reverse;
  const auto found = std::ranges::find_if(attempts, &Exchange::failed);
  return found == attempts.end() ? nullptr : *found;
}

}  // namespace

ByteWork::ByteWork(const CallWork& work) : work_(work) {
  each_byte_exchange(work.run, work.number, [&](const Exchange& exchange, const SentBytes& sent) {
    GotThrough& got = by_upstream_[exchange.upstream];
    const auto note = [&](int& latest) { latest = std::max(latest, exchange.id); };
    if (sent.reached_server) note(got.reached[exchange.method]);
    if (exchange.failed) return;
    note(got.answered[exchange.method]);
    note(got.answered_bytes[exchange.body_digest]);
    note(got.any_answer);
    if (sent.purpose == Purpose::statement) note(got.statement);
    if (sent.purpose > Purpose::begin) note(got.answer_to_work);
  });
  if (!work.is_comparable()) return;
  each_byte_exchange(
      *work.reference_runs[0], work.number, [&](const Exchange& in_reference, const SentBytes& sent) {
        GotThrough& got = by_upstream_[in_reference.upstream];
        // With more calls, another may have made it.
        if (work.run.run.calls.size() == 1 && sent.must_last() && !got.reached.contains(in_reference.method))
          got.lacks_write = true;
      });
}

/// Whether what was lost at that place was sent again, and answered.
bool ByteWork::GotThrough::made_good(const Exchange& lost, int place) const {
  const Purpose purpose = lost.detail.sent->purpose;
  if (purpose < Purpose::read || purpose == Purpose::unknown) return any_answer > place;
  if (purpose == Purpose::read) return latest_of(answered, lost.method) > place;
  // A COMMIT on a new connection commits only what was sent there before it.
  const bool lacks_its_writes = purpose == Purpose::commit && statement != 0 && statement < place;
  return latest_of(answered_bytes, lost.body_digest) > place && !lacks_its_writes;
}

Interval ByteWork::done_of(const Operation& operation) const {
  const Exchange* lost = last_failure_of(operation);
  if (!lost) return Interval::exactly(1);
  const GotThrough& got = by_upstream_.at(lost->upstream);
  const SentBytes& sent = *lost->detail.sent;
  const int place = operation.met_only_refusals() ? 0 : lost->id;
  const bool went_on = got.answer_to_work > place;
  const bool reached = !operation.met_only_refusals() &&
                       std::ranges::any_of(operation.chains.back()->attempts, [](const Exchange* attempt) {
                         return attempt->failed && attempt->detail.sent->reached_server;
                       });
  if (got.lacks_write && !went_on) return Interval::exactly(0);
  const bool stands = reached && (sent.purpose == Purpose::commit || sent.purpose == Purpose::cached_write);
  if (stands || got.made_good(*lost, place)) return Interval::exactly(1);
  return {0, sent.must_last() && !reached && !went_on ? 0 : 1};
}

bool ByteWork::is_housekeeping(const Operation& operation) {
  const Exchange* lost = operation.request->detail.sent ? last_failure_of(operation) : nullptr;
  return lost && (lost->detail.sent->purpose == Purpose::housekeeping ||
                  (lost->fault.empty() && !operation.met_only_refusals()));
}

const Exchange* ByteWork::repeated_write() const {
  const Exchange* repeated = nullptr;
  each_byte_exchange(work_.run, work_.number, [&](const Exchange& exchange, const SentBytes& sent) {
    const bool is_unconfirmed = exchange.failed && sent.reached_server && sent.purpose == Purpose::commit;
    if (is_unconfirmed &&
        latest_of(by_upstream_.at(exchange.upstream).reached, exchange.method) > exchange.id)
      repeated = &exchange;
  });
  return repeated;
}

}  // namespace brownout
