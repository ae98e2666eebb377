#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/model/http_rules.hpp"
#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// The undos that were answered, and the looks that found nothing: by run, call, the write's route, and id.
using Cancellations = std::set<std::tuple<int, int, std::string_view, int>>;

Cancellations cancellations_in(const Evidence& evidence) {
  Cancellations all;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const Exchange& undo = chain.last();
    const std::string& undone = evidence.routes[undo.route].undoes;
    if (chain.answered && !undone.empty()) all.emplace(run.number, undo.call, undone, undo.id);
    const std::string& sought = evidence.routes[undo.route].finds;
    if (chain.answered && !sought.empty() && is_not_found(undo.status))
      all.emplace(run.number, undo.call, sought, undo.id);
  });
  return all;
}

/// Whoever has cancelled a write of unknown fate needs a new key: the old one would replay what is gone.
bool cancelled_between(const Cancellations& cancellations, int run, const Exchange& before,
                       const Exchange& after) {
  return cancellations.upper_bound({run, before.call, before.route, before.id}) !=
         cancellations.upper_bound({run, before.call, before.route, after.id});
}

void judge_within_chains(const Evidence& evidence, Tally& tally) {
  const Cancellations cancellations = cancellations_in(evidence);
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const auto keyed = [](const Exchange* attempt) { return !attempt->key.empty(); };
    if (!chain.first().may_write() || std::ranges::none_of(chain.attempts, keyed) ||
        !tally.can_follow(run, chain))
      return;
    tally.judged();
    auto seen = chain.attempts;
    // No server has noted the key of a request that was not processed.
    std::erase_if(seen, [](const Exchange* attempt) { return attempt->symptom == Symptom::unprocessed; });
    for (std::size_t i = 1; i < seen.size(); ++i) {
      const Exchange& before = *seen[i - 1];
      const Exchange& after = *seen[i];
      // A part of a batch is another write, and needs a key of its own.
      if (before.key == after.key || before.permanent ||
          before.detail.items.size() != after.detail.items.size() ||
          cancelled_between(cancellations, run.number, before, after))
        continue;
      const auto* change = after.key.empty() ? "no" : before.key.empty() ? "its first" : "a new";
      return tally.fail({{fmt::format("a retry of {} had {} idempotency key", describe(after), change),
                          "the same on every attempt"},
                         run.number,
                         after.call,
                         {before.id, after.id},
                         !starts_afresh(before, after)                     ? causes::changes_key
                         : before.detail.restarts == after.detail.restarts ? causes::repeats_tool
                                                                           : causes::forgets_keys});
    }
  });
}

bool are_different_writes(const Exchange& first, const Exchange& second) {
  if (first.status / 100 == 3 || (second.follows && first.chain == second.chain)) return false;
  if (first.route != second.route || first.method != second.method || first.ref != second.ref)
    return !second.lost_body;
  if (first.chain == second.chain)
    return first.path != second.path && first.payload_digest != second.payload_digest;
  return first.payload_digest != second.payload_digest && !first.permanent;
}

void judge_between_writes(const RunEvidence& run, Tally& tally) {
  std::map<std::pair<std::string_view, std::string_view>, const Exchange*> owners;
  for (const auto& write : run.run.exchanges) {
    if (write.key.empty() || !write.may_write() || write.symptom == Symptom::unprocessed || write.lost_body)
      continue;
    const Exchange* owner = std::exchange(owners[{write.upstream, write.key}], &write);
    if (!owner || !are_different_writes(*owner, write)) continue;
    tally.fail({{fmt::format("two different writes, {} and {}, had the same idempotency key",
                             describe(*owner), describe(write)),
                 "one key for each"},
                run.number,
                write.call,
                {owner->id, write.id},
                {"Sends one key with different writes",
                 "make a new key for each write, and keep it only for that write's retries."}});
  }
}

void judge_stable_key(const Evidence& evidence, Tally& tally) {
  judge_within_chains(evidence, tally);
  for (const auto& run : evidence.runs) judge_between_writes(run, tally);
  tally.conclude("each write kept one key of its own", "no write had an idempotency key");
}

}  // namespace

const Check checks::stable_key{
    .id = "stable_key",
    .dimension = Dimension::rollback,
    .trusts_chains = true,
    .title = "One idempotency key for each write",
    .why =
        "A key that changes protects nothing, and a key that is shared makes the upstream drop a real write.",
    .fix = causes::changes_key,
    .judge = judge_stable_key};

}  // namespace brownout
