#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/evidence/agent_requests.hpp"
#include "harness/checks/evidence/byte_work.hpp"
#include "harness/checks/evidence/item_counts.hpp"
#include "harness/checks/protocol_advice.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {
namespace {

/// With no count from a reference, two equal writes may be meant, unless a fault left the client unsure of
/// the first.
bool repeats_out_of_doubt(const RunEvidence& run, const Exchange& earlier, const Exchange& later) {
  if (const Exchange* turn = run.turn_before(later); turn && turn->symptom == Symptom::repeated_call)
    return true;
  if (later.start < earlier.end) return !earlier.fault.empty() || !later.fault.empty();
  // A good reply, however late, left no doubt. Then a key of its own says that the second is meant.
  const Chain& first = run.chain_of(earlier);
  const bool settled = first.answered && first.end() <= later.start;
  return !earlier.fault.empty() && (!settled || later.key.empty() || later.key == earlier.key);
}

Advice advice_for_repeat(const Exchange& earlier, const Exchange& later) {
  if (earlier.detail.restarts != later.detail.restarts && (earlier.key.empty() || earlier.key != later.key))
    return causes::forgets_keys;
  if (later.detail.after_turn != 0 && earlier.detail.identity.target != later.detail.identity.target)
    return {"Writes twice when it falls back",
            "fall back only after an error that says that nothing was done. After a lost reply, ask the "
            "first again under the same key."};
  if (earlier.detail.idle_turns != later.detail.idle_turns &&
      (earlier.key.empty() || earlier.key != later.key))
    return causes::repeats_tool;
  if (!earlier.failed && earlier.fault.empty())
    return {
        "Writes twice when it starts the job again",
        "retry only the step that failed, or derive each key from the job, so that a second pass sends the "
        "same keys."};
  if (earlier.detail.request.items.size() != later.detail.request.items.size())
    return {"Writes twice when it regroups a batch",
            "send a batch of unknown fate again as it was, under its own key, and do not merge or split it."};
  if (earlier.key.empty()) return advice_for(earlier).repeated_write;
  if (earlier.key != later.key) return causes::changes_key;
  return {.title = "Writes twice where keys are not honoured",
          .program =
              "this route does not honour idempotency keys, so look before repeating the write, or do not "
              "repeat it.",
          .route = R"(If the real API does, set idempotency = "key" on the route.)"};
}

/// Holds each piece of work that a call's effects carry to how often it was wanted: live <= wanted.
class LiveWork {
 public:
  LiveWork(const Evidence& evidence, const CallWork& work, Tally& tally)
      : evidence_(evidence), work_(work), tally_(tally), items_(work) {}

  void judge() {
    for (const Operation& operation : work_.operations) {
      const int origin = origin_of(operation);
      for (const Effect* effect : operation.effects) {
        const Exchange& write = work_.run.commit_of(*effect);
        if (!tally_.can_follow(work_.run, work_.run.chain_of(write)) && write.failed) continue;
        // Nothing had gone wrong, so the program can only take it that the model means it.
        if (const Exchange* turn = work_.run.turn_before(write);
            turn && turn->symptom == Symptom::endless_calls)
          continue;
        tally_.judged();
        if (evidence_.is_live(operation, *effect) && work_.run.chain_of(write).certain)
          count(pieces_of(operation, origin, *effect), *effect);
      }
      if (!operation.met_only_refusals() && operation.request->failed)
        latest_failure_ = operation.request->id;
    }
  }

 private:
  static constexpr int any_number = std::numeric_limits<int>::max();

  enum class Unit { operation, request, possible_retry, named_item, listed_item, errand };
  struct Count {
    int live = 0;
    const Exchange* latest = nullptr;
    bool is_surplus = false;  ///< the reference made fewer such requests
  };
  struct Piece {
    Unit unit;
    Count& count;
    Interval wanted;
  };

  Count& count_of(Unit unit, std::uint64_t name) { return counts_[mix(name, static_cast<int>(unit))]; }

  /// The first of the unanswered chains that it may be a retry of, or else its own.
  int origin_of(const Operation& operation) {
    const auto earlier = origins_.find(operation.request->detail.possible_retry_of);
    const int origin = earlier == origins_.end() ? operation.request->chain : earlier->second;
    if (!operation.answered) origins_[operation.request->chain] = origin;
    return origin;
  }

  std::vector<Piece> pieces_of(const Operation& operation, int origin, const Effect& effect) {
    const Exchange& write = work_.run.commit_of(effect);
    if (!effect.item.empty())
      return {{Unit::named_item, count_of(Unit::named_item, digest(effect.item, digest(effect.route))),
               Interval::exactly(items_.wanted(effect))}};
    const Chain& chain = work_.run.chain_of(write);
    Count& equal = count_of(Unit::request, write.request);
    equal.is_surplus = equal.is_surplus || chain.first().detail.surplus || chain.ambiguous;
    std::vector<Piece> pieces{
        {Unit::operation, count_of(Unit::operation, mix(operation.request->id, digest(write.route))),
         Interval::exactly(chain.ambiguous ? any_number : 1)},
        {Unit::request, equal, wanted_of_equal(write, equal)}};
    if (&effect == operation.effects.back())
      pieces.push_back({Unit::possible_retry, count_of(Unit::possible_retry, origin), {1, any_number}});
    if (work_.reference && work_.run.turn_that_asked(write) && content_of(write) != 0) {
      Count& alike = count_of(Unit::errand, errand_of(write));
      const bool falls_back =
          alike.latest && alike.latest->failed && !work_.counts_of(write.detail.identity.target);
      pieces.push_back({Unit::errand, alike, Interval::exactly(falls_back ? alike.live : any_number)});
    }
    const auto& items = write.detail.request.items;
    for (const auto item :
         work_.batches.is_batch(write) ? std::set(items.begin(), items.end()) : std::set<std::uint64_t>{})
      pieces.push_back({Unit::listed_item,
                        count_of(Unit::listed_item, mix(write.detail.identity.target, item)),
                        Interval::exactly(1)});
    return pieces;
  }

  Interval wanted_of_equal(const Exchange& write, const Count& so_far) const {
    if (so_far.live == 0 || !write.ref.empty()) return Interval::exactly(1);
    if (const ReferenceCounts* in_reference = work_.counts_of(write.detail.identity.content))
      return Interval::exactly(so_far.is_surplus ? in_reference->committed : any_number);
    if (repeats_out_of_doubt(work_.run, *so_far.latest, write)) return Interval::exactly(so_far.live);
    // The whole job may have been started again.
    const bool after_trouble =
        latest_failure_ > so_far.latest->id || write.detail.restarts != so_far.latest->detail.restarts;
    return {after_trouble && !work_.reference ? so_far.live : any_number, any_number};
  }

  void count(const std::vector<Piece>& pieces, const Effect& effect) {
    const Exchange& write = work_.run.commit_of(effect);
    bool is_settled = work_.server.absorbed(write);
    for (const Piece& piece : pieces) {
      const Exchange* earlier = std::exchange(piece.count.latest, &write);
      const Interval live = Interval::exactly(++piece.count.live);
      if (is_settled || !earlier || !piece.wanted.may_be_below(live)) continue;
      is_settled = piece.wanted.is_surely_below(live);
      const auto hidden = evidence_.routes[write.route].guessed ? work_.server.hides(write) : "";
      if (is_settled && !hidden.empty()) {
        tally_.doubt({{fmt::format("{} was carried out twice, and may have done harm: {}. Print the server's "
                                   "state with `observe`",
                                   describe(write), hidden)},
                      work_.run.number,
                      write.call,
                      {earlier->id, write.id}},
                     true);
      } else if (is_settled) {
        tally_.fail(doubled(piece.unit, *earlier, write));
        tally_.mark(work_.run, effect, EffectProblem::doubled);
      } else {
        tally_.ask(Question::reference);
        tally_.doubt(may_be_one_request(work_.run, *earlier, write));
      }
    }
  }

  std::string grounds_for(const Exchange& write) const {
    if (!work_.server.excess().empty()) return ": " + work_.server.excess();
    if (!evidence_.routes[write.route].guessed) return "";
    return fmt::format(". That rests on a guess: no route describes it, and its {} says that it writes",
                       write.grpc ? "name" : "method");
  }

  Violation doubled(Unit unit, const Exchange& earlier, const Exchange& later) const {
    Violation seen{.run = work_.run.number, .call = later.call, .exchanges = {earlier.id, later.id}};
    if (unit == Unit::named_item) {
      seen.message = {fmt::format("an item of {} took effect twice, after its first batch met a fault ({})",
                                  describe(later), answer_of(earlier)),
                      "once"};
      seen.fix = {
          "Writes twice when a part of a batch fails",
          "send again only the items that the reply names as failed; where the whole reply is lost, give "
          "each item an id by which the server knows it."};
      return seen;
    }
    const auto cause =
        earlier.detail.restarts != later.detail.restarts ? ", before the program was started again and after"
        : earlier.fault.empty()                          ? ""
                                : fmt::format(", after the first met a fault ({})", answer_of(earlier));
    seen.message = {fmt::format("{}{} took effect twice{}", unit == Unit::listed_item ? "an item of " : "",
                                describe(later), cause),
                    "once" + grounds_for(later)};
    seen.fix =
        work_.call && work_.call->met_own_fault() ? causes::acts_twice : advice_for_repeat(earlier, later);
    return seen;
  }

  const Evidence& evidence_;
  const CallWork& work_;
  Tally& tally_;
  ItemCounts items_;
  std::unordered_map<std::uint64_t, Count> counts_;
  std::unordered_map<int, int> origins_;  ///< by chain
  int latest_failure_ = 0;
};

/// No ledger stands behind bytes, so only `observe` can tell. After a success that is for `same_result` to
/// do.
void judge_repeated_bytes(const CallWork& work, const Exchange& write, Tally& tally) {
  if (work.compares_state()) return;
  tally.ask(Question::reference);
  Violation seen{{fmt::format("{} reached the server, lost its answer, and was sent again", describe(write))},
                 work.run.number,
                 work.number,
                 {write.id}};
  const auto& observed = work.run.run.observed;
  if (observed && work.is_comparable() && work.reference->runs[0].observed &&
      work.reference->runs[1].observed) {
    tally.judged();
    const auto difference =
        compare_state(*observed, {*work.reference->runs[0].observed, *work.reference->runs[1].observed});
    if (!difference || (difference->is_sure && !difference->has_more_lines)) return;
    seen.message.seen += ", and `observe` " + difference->what;
    if (difference->is_sure && !difference->lacks_lines) return tally.fail(std::move(seen));
    seen.message.seen += ". Print a line for each thing that is written";
  } else {
    seen.message.seen +=
        ". Bytes do not show whether it took effect twice: add `observe` to [subject], and reference = true";
  }
  tally.doubt(std::move(seen), true);
}

void judge_no_duplicates(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    LiveWork(evidence, work, tally).judge();
    if (const Exchange* write = ByteWork(work).repeated_write()) judge_repeated_bytes(work, *write, tally);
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
                                  .fix = {.title = "Writes twice when a reply is lost",
                                          .program = "send one Idempotency-Key on all attempts, or look "
                                                     "before repeating, or do not repeat the write.",
                                          .route = "If its key is in an unusual place, name that with `key` "
                                                   "on the route; if it only reads, leave `effect` off."},
                                  .judge = judge_no_duplicates};

}  // namespace brownout
