#include "harness/checks/evidence/byte_fates.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace brownout {
namespace {

/// What a call got through to one server. Each number is that of the latest such exchange.
struct GotThrough {
  std::map<std::string_view, int> reached;  ///< by name
  std::map<std::string_view, int> answered;
  std::map<std::uint64_t, int> answered_bytes;  ///< by digest
  int any_answer = 0;
  int statement = 0;       ///< a write that needs a COMMIT
  int answer_to_work = 0;  ///< to more than signing in
};

using ByUpstream = std::map<std::string_view, GotThrough>;

template <class Visit>
void each_byte_exchange(const RunEvidence& run, int call, Visit visit) {
  for (const Chain* chain : run.chains_in_call[call]) {
    for (const Exchange* attempt : chain->attempts) {
      if (attempt->detail.sent) visit(*attempt, *attempt->detail.sent);
    }
  }
}

ByUpstream got_through(const RunEvidence& run, int call) {
  ByUpstream all;
  each_byte_exchange(run, call, [&](const Exchange& exchange, const SentBytes& sent) {
    GotThrough& got = all[exchange.upstream];
    const auto note = [&](int& latest) { latest = std::max(latest, exchange.id); };
    if (sent.reached_server) note(got.reached[exchange.method]);
    if (exchange.failed) return;
    note(got.answered[exchange.method]);
    note(got.answered_bytes[exchange.body_digest]);
    note(got.any_answer);
    if (sent.purpose == Purpose::statement) note(got.statement);
    if (sent.purpose > Purpose::begin) note(got.answer_to_work);
  });
  return all;
}

/// Whether the reference sends this server a kind of write of which this call got none through. With more
/// calls, another may have made it.
bool lacks_reference_write(const CallWork& work, std::string_view upstream, const GotThrough& got) {
  if (!work.is_comparable() || work.run.run.calls.size() > 1) return false;
  bool lacks = false;
  each_byte_exchange(*work.reference_runs[0], work.number,
                     [&](const Exchange& in_reference, const SentBytes& sent) {
                       lacks = lacks || (in_reference.upstream == upstream && sent.must_last() &&
                                         !got.reached.contains(in_reference.method));
                     });
  return lacks;
}

/// Whether what was lost at that place was sent again, and answered.
bool was_made_good(const Exchange& lost, int place, GotThrough& got) {
  const Purpose purpose = lost.detail.sent->purpose;
  if (purpose < Purpose::read || purpose == Purpose::unknown) return got.any_answer > place;
  if (purpose == Purpose::read) return got.answered[lost.method] > place;
  // A COMMIT on a new connection commits only what was sent there before it.
  const bool lacks_its_writes = purpose == Purpose::commit && got.statement != 0 && got.statement < place;
  return got.answered_bytes[lost.body_digest] > place && !lacks_its_writes;
}

const Exchange* last_failure_of(const Operation& operation) {
  if (operation.met_only_refusals()) return operation.request;
  const auto attempts = operation.chains.back()->attempts | std::views::reverse;
  const auto found = std::ranges::find_if(attempts, &Exchange::failed);
  return found == attempts.end() ? nullptr : *found;
}

Fate fate_of_bytes(const CallWork& work, const Operation& operation, const Exchange& lost, GotThrough& got,
                   bool lacks_write) {
  const SentBytes& sent = *lost.detail.sent;
  if (sent.purpose == Purpose::housekeeping || (lost.fault.empty() && !operation.met_only_refusals()))
    return Fate::needless;
  const int place = operation.met_only_refusals() ? 0 : lost.id;
  const bool went_on = got.answer_to_work > place;
  const bool reached = !operation.met_only_refusals() &&
                       std::ranges::any_of(operation.chains.back()->attempts, [](const Exchange* attempt) {
                         return attempt->failed && attempt->detail.sent->reached_server;
                       });
  if (lacks_write && !went_on) return Fate::missing;
  if (reached && (sent.purpose == Purpose::commit || sent.purpose == Purpose::cached_write))
    return Fate::done;
  if (was_made_good(lost, place, got)) return Fate::done;
  if (sent.must_last() && !reached && !went_on) return Fate::missing;
  return work.compares_state() ? Fate::needless : Fate::unsure;
}

}  // namespace

void settle_fates_of_bytes(CallWork& work, const Routes& routes) {
  ByUpstream got = got_through(work.run, work.number);
  std::map<std::string_view, bool> lacks_write;
  for (const Operation& operation : work.operations) {
    const std::string& upstream = operation.request->upstream;
    if (operation.request->detail.sent && !lacks_write.contains(upstream))
      lacks_write[upstream] = lacks_reference_write(work, upstream, got[upstream]);
  }
  for (Operation& operation : work.operations) {
    const Exchange& request = *operation.request;
    const Exchange* lost =
        request.detail.sent && !routes[request.route].optional ? last_failure_of(operation) : nullptr;
    if (lost)
      operation.fate =
          fate_of_bytes(work, operation, *lost, got[request.upstream], lacks_write[request.upstream]);
  }
}

const Exchange* write_repeated_in_bytes(const CallWork& work) {
  ByUpstream got = got_through(work.run, work.number);
  const Exchange* repeated = nullptr;
  each_byte_exchange(work.run, work.number, [&](const Exchange& exchange, const SentBytes& sent) {
    const bool is_unconfirmed = exchange.failed && sent.reached_server && sent.purpose > Purpose::unknown;
    if (is_unconfirmed && got[exchange.upstream].reached[exchange.method] > exchange.id) repeated = &exchange;
  });
  return repeated;
}

}  // namespace brownout
