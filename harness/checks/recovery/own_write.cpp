#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// An answer of the server's own that says that the thing is there already, or gone, or taken.
bool is_refusal(const Exchange& exchange) {
  const int status = exchange.status;
  return exchange.fault.empty() && exchange.ending == Ending::replied && status / 100 == 4 && status != 401 &&
         status != 408 && status != 429;
}

/// While the first is still on its way, nobody can know how it will end.
bool repeats_what_went_through(const RunEvidence& run, const Exchange& first, const Exchange& repeat) {
  const bool has_landed = first.effect == 0 || run.run.effects[first.effect - 1].commit <= repeat.start;
  return has_landed && !repeat.lost_body && repeat.payload_digest == first.payload_digest;
}

/// A write that was carried out unbeknown to the client, and its repeat that was refused.
std::optional<std::pair<const Exchange*, const Exchange*>> refused_repeat(const CallWork& work) {
  std::unordered_map<int, const Exchange*> unconfirmed;
  for (const Operation& operation : work.operations) {
    const Exchange* in_reference = work.in_reference(operation);
    if (operation.request->is_bytes() || (in_reference && in_reference->status >= 400)) continue;
    for (const Chain* chain : operation.chains) {
      for (const Exchange* attempt : chain->attempts) {
        const auto earlier = unconfirmed.find(attempt->request);
        if (earlier != unconfirmed.end() && attempt == &operation.last() && is_refusal(*attempt) &&
            repeats_what_went_through(work.run, *earlier->second, *attempt))
          return std::pair(earlier->second, attempt);
        if (attempt->failed && attempt->was_applied()) unconfirmed.emplace(attempt->request, attempt);
      }
    }
  }
  return std::nullopt;
}

/// Another fault may be what the call failed of. And a mock's fixed reply cannot show a client that looks
/// what it wrote.
bool has_other_reason(const CallWork& work, const Exchange& refused) {
  return std::ranges::any_of(work.operations, [&](const Operation& operation) {
    const Exchange& last = operation.last();
    if (&last == &refused) return false;
    if (!operation.answered) return operation.met_only_refusals() || !last.fault.empty();
    return last.id > refused.id && refused.detail.real_status == 0 && last.may_read();
  });
}

void judge_own_write(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    const auto found =
        work.call && work.call->ending == CallEnding::finished ? refused_repeat(work) : std::nullopt;
    if (!found) continue;
    const auto [first, repeat] = *found;
    tally.judged();
    if (!work.ended_in(Outcome::failure) || has_other_reason(work, *repeat) ||
        (work.reference && !work.is_comparable()))
      continue;
    tally.fail({{fmt::format("{} was carried out but met a fault ({}), its retry got {} on that account, and "
                             "the call failed",
                             describe(*first), answer_of(*first), status_of(*repeat)),
                 "it to know its own write"},
                work.run.number,
                work.number,
                {first->id, repeat->id}});
  }
  tally.conclude("no call failed over its own write", "no retry was refused");
}

}  // namespace

const Check checks::own_write{
    .id = "own_write",
    .dimension = Dimension::recovery,
    .traits = {.about_call = true},
    .trusts_chains = true,
    .title = "A retry that meets its own first attempt is a success",
    .why =
        "The work is done and the caller is told that it failed, so it is undone, done again, or left "
        "locked.",
    .fix = {.title = "Fails over its own write",
            .program = "when a retry is refused as a conflict, or a repeated delete finds nothing, look "
                       "whether the first attempt went through, and go on if it did."},
    .judge = judge_own_write};

}  // namespace brownout
