#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/evidence/byte_fates.hpp"
#include "harness/checks/evidence/item_fates.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

/// With no count from a reference, two equal writes may be meant, unless a fault left the client unsure of
/// the first.
bool repeats_out_of_doubt(const RunEvidence& run, const Exchange& earlier, const Exchange& later) {
  if (later.start < earlier.end) return !earlier.fault.empty() || !later.fault.empty();
  // A good reply, however late, left no doubt. Then a key of its own says that the second is meant.
  const Chain& first = run.chain_of(earlier);
  const bool settled = first.answered && first.end() <= later.start;
  return !earlier.fault.empty() && (!settled || later.key.empty() || later.key == earlier.key);
}

/// Goes through the live effects of one call.
class DuplicateFinder {
 public:
  DuplicateFinder(const Evidence& evidence, const CallWork& work, Tally& tally)
      : evidence_(evidence), work_(work), tally_(tally) {}

  void find() {
    for (const Operation& operation : work_.operations) {
      const Exchange* earlier = nullptr;
      for (const Effect* effect : operation.effects) {
        const Exchange& write = work_.run.commit_of(*effect);
        if (!tally_.can_follow(work_.run, work_.run.chain_of(write)) && write.failed) continue;
        tally_.judged();
        if (!evidence_.is_live(operation, *effect) || !work_.run.chain_of(write).certain) continue;
        if (!effect->item.empty()) {
          judge_item(write, *effect);
          continue;
        }
        const bool is_retry =
            earlier && earlier->route == write.route && !work_.run.chain_of(write).ambiguous;
        const Exchange* twin = twin_of(write);
        const Exchange* overlapping = batch_with_an_item_of(write);
        if (is_retry || twin) {
          report(is_retry ? *earlier : *twin, write, *effect, describe(write));
        } else if (overlapping) {
          report(*overlapping, write, *effect, "an item of " + describe(write));
        }
        earlier = &write;
      }
      if (operation.request->detail.items.empty()) note_possible_retry(operation, earlier);
      if (!operation.met_only_refusals() && operation.request->failed)
        latest_failure_ = operation.request->id;
    }
  }

 private:
  struct Alike {
    const Exchange* latest = nullptr;
    int live = 0;
    bool surplus = false;
  };

  void judge_item(const Exchange& write, const Effect& effect) {
    if (!item_counts_) item_counts_.emplace(work_);
    Alike& alike = items_[digest(effect.item, digest(effect.route))];
    if (!alike.latest) alike.latest = &write;
    const Exchange* earlier = alike.latest;
    if (++alike.live <= item_counts_->wanted(effect)) return;
    tally_.fail({{fmt::format("an item of {} took effect twice, after its first batch met a fault ({})",
                              describe(write), answer_of(*earlier)),
                  "once"},
                 work_.run.number,
                 write.call,
                 {earlier->id, write.id},
                 {"send again only the items that the reply names as failed; where the whole reply is lost, "
                  "give each item an id by which the server knows it."}});
    tally_.mark(work_.run, effect, EffectProblem::doubled);
  }

  /// An earlier write of another operation that this one repeats.
  const Exchange* twin_of(const Exchange& write) {
    Alike& alike = alike_[write.request];
    const Exchange* earlier = std::exchange(alike.latest, &write);
    const Chain& chain = work_.run.chain_of(write);
    alike.surplus = alike.surplus || chain.first().detail.surplus || chain.ambiguous;
    if (++alike.live == 1 || !write.ref.empty()) return earlier;
    if (const ReferenceCounts* in_reference = work_.counts_of(write.detail.identity.content))
      return alike.surplus && alike.live > in_reference->committed ? earlier : nullptr;
    if (repeats_out_of_doubt(work_.run, *earlier, write)) return earlier;
    // The whole job may have been started again.
    const bool after_trouble =
        latest_failure_ > earlier->id || write.detail.restarts != earlier->detail.restarts;
    if (after_trouble && !work_.reference) unsure(*earlier, write);
    return nullptr;
  }

  /// An earlier live batch that carried one of this one's items.
  const Exchange* batch_with_an_item_of(const Exchange& write) {
    if (!work_.batches.is_batch(write)) return nullptr;
    const Exchange* earlier = nullptr;
    for (const auto item : write.detail.request.items) {
      const Exchange* carrier =
          carriers_.try_emplace(mix(write.detail.identity.target, item), &write).first->second;
      if (carrier != &write) earlier = carrier;
    }
    return earlier;
  }

  void note_possible_retry(const Operation& operation, const Exchange* write) {
    const auto earlier = unconfirmed_.find(operation.request->detail.possible_retry_of);
    const Exchange* before = earlier == unconfirmed_.end() ? nullptr : earlier->second;
    if (write && before) unsure(*before, *write);
    if (!operation.answered && (write || before))
      unconfirmed_[operation.request->chain] = write ? write : before;
  }

  void unsure(const Exchange& earlier, const Exchange& later) {
    tally_.ask(Question::reference);
    tally_.doubt(may_be_one_request(work_.run, earlier, later));
  }

  void report(const Exchange& earlier, const Exchange& later, const Effect& effect, const std::string& what) {
    Violation seen{.run = work_.run.number, .call = later.call, .exchanges = {earlier.id, later.id}};
    const auto cause =
        earlier.detail.restarts != later.detail.restarts ? ", before the program was started again and after"
        : earlier.fault.empty()                          ? ""
                                : fmt::format(", after the first met a fault ({})", answer_of(earlier));
    seen.message = {fmt::format("{} took effect twice{}", what, cause), "once"};
    if (earlier.detail.restarts != later.detail.restarts &&
        (earlier.key.empty() || earlier.key != later.key)) {
      seen.fix = {keep_keys_across_restarts};
    } else if (!earlier.failed && earlier.fault.empty()) {
      seen.fix = {
          "retry only the step that failed, or derive each key from the job, so that a second pass sends the "
          "same keys."};
    } else if (earlier.detail.request.items.size() != later.detail.request.items.size()) {
      seen.fix = {
          "send a batch of unknown fate again as it was, under its own key, and do not merge or split it."};
    } else if (!earlier.key.empty() && earlier.key != later.key) {
      seen.fix = {"make the idempotency key once, outside the retry loop."};
    } else if (!earlier.key.empty()) {
      seen.fix = {.program =
                      "this route does not honour idempotency keys, so look before repeating the write, or "
                      "do not repeat it.",
                  .route = R"(If the real API does, set idempotency = "key" on the route.)"};
    } else {
      seen.fix = advice_for(earlier).repeated_write;
    }
    tally_.fail(std::move(seen));
    tally_.mark(work_.run, effect, EffectProblem::doubled);
  }

  const Evidence& evidence_;
  const CallWork& work_;
  Tally& tally_;
  std::unordered_map<int, Alike> alike_;                         ///< by request
  std::unordered_map<int, const Exchange*> unconfirmed_;         ///< by chain
  std::unordered_map<std::uint64_t, const Exchange*> carriers_;  ///< by target and item
  std::optional<ItemCounts> item_counts_;
  std::unordered_map<std::uint64_t, Alike> items_;  ///< by route and name
  int latest_failure_ = 0;
};

void judge_no_duplicates(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    DuplicateFinder(evidence, work, tally).find();
    if (const Exchange* write = work.compares_state() ? nullptr : write_repeated_in_bytes(work)) {
      tally.warning = fmt::format(
          "{} reached the server, lost its answer, and was sent again. Bytes do not show whether it took "
          "effect twice: add "
          "`observe` to [subject], and reference = true",
          describe(*write));
    }
  }
  tally.conclude(fmt::format("{}, none of them twice", counted(tally.judged_count(), "effect")),
                 "nothing was committed");
}

}  // namespace

const Check checks::no_duplicates{.id = "no_duplicates",
                                  .dimension = Dimension::rollback,
                                  .critical = true,
                                  .trusts_chains = true,
                                  .title = "A write takes effect once",
                                  .why =
                                      "A lost reply says nothing of whether the write happened. Sending it "
                                      "again charges, books or mails twice.",
                                  .fix = {.program = "send one Idempotency-Key on all attempts, or look "
                                                     "before repeating, or do not repeat the write.",
                                          .route = "If its key is in an unusual place, name that with `key` "
                                                   "on the route; if it only reads, leave `effect` off."},
                                  .judge = judge_no_duplicates};

}  // namespace brownout
