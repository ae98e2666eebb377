#include <algorithm>

#include <fmt/format.h>

#include "core/model/http_rules.hpp"
#include "harness/checks/check.hpp"

namespace brownout {
namespace {

constexpr Advice finish_after_restart{"Leaves half of its work when it is killed",
                                      "write each step to a journal before it is sent; when started again, "
                                      "finish the work or undo all that the journal shows."};

const Operation* replacement_of(const Evidence& evidence, const Operation& operation) {
  const Operation* other = operation.stand_in;
  if (!other || operation.stand_in_is_unsure) return nullptr;
  const auto stays = [](const Effect* effect) { return effect->undone_by == 0; };
  const bool took_effect = evidence.routes[other->request->route].effect
                               ? std::ranges::any_of(other->effects, stays)
                               : other->answered;
  return took_effect ? other : nullptr;
}

/// An undo of the same call that named no effect, and may have been meant for this one.
const Exchange* undo_that_missed(const Evidence& evidence, const CallWork& work, const Exchange& write) {
  for (const Operation& operation : work.operations) {
    const Exchange& undo = operation.last();
    if (!operation.met_only_refusals() && undo.undoes == 0 && undo.id > write.id &&
        evidence.routes[undo.route].undoes == write.route)
      return &undo;
  }
  return nullptr;
}

Violation orphan(const Evidence& evidence, const CallWork& work, const Operation& operation,
                 const Effect& effect) {
  const Exchange& write = work.run.commit_of(effect);
  const Operation* replacement = replacement_of(evidence, operation);
  const auto& undos = work.run.undos_of(effect);
  Violation seen{
      {fmt::format("{} was committed{}, {}, and {}", describe(write),
                   operation.answered ? "" : ", its reply was lost",
                   replacement ? describe(*replacement->request) + " took its place" : "the call failed",
                   undos.empty() ? "it was never undone" : "its undo came before the commit"),
       "nothing to be left"},
      work.run.number,
      write.call,
      {write.id}};
  if (replacement) seen.exchanges.push_back(replacement->last().id);
  if (work.call && work.call->ending == CallEnding::terminated) {
    seen.fix = {"Leaves half of its work on SIGTERM",
                "on SIGTERM, finish the work or undo it within the grace period.", "",
                "If it does that when it is started again, add restart = true to [subject]."};
  } else if (!undos.empty() && undos.back()->symptom == Symptom::crash) {
    seen.message.seen = fmt::format(
        "{} was committed, the program crashed as it undid that, and it never tried again", describe(write));
    seen.exchanges.push_back(undos.back()->id);
    seen.fix = {
        "Forgets an undo when it is killed",
        "strike an undo from the journal only once it has been answered, and go on undoing when started "
        "again."};
  } else if (undos.empty() && work.call && work.call->crashes > 0) {
    seen.fix = finish_after_restart;
  } else if (!undos.empty()) {
    seen.exchanges.push_back(undos.back()->id);
    seen.fix = {"Undoes a write before it has landed",
                "repeat an undo that finds nothing until the write can no longer land.",
                "If the API can cancel in advance, set tombstones = true on the undo."};
  } else if (const Exchange* missed = undo_that_missed(evidence, work, write)) {
    seen.exchanges.push_back(missed->id);
    seen.fix = {"Sends an undo that names nothing",
                "undo it by its id, its key or its `ref`: an undo was sent, but named none of them.",
                "If the API knows it by another name, set `ref` on the write and `target` on the undo."};
  } else if (!operation.answered) {
    seen.fix = {"Does not undo a write whose reply was lost",
                "register each undo before its step is tried, by a key of your own.",
                "If the server discards such an effect by itself, set expires = true on the route."};
  }
  return seen;
}

/// Nothing if the effect could be that of a call that failed as well as of one that did not.
std::optional<bool> call_failed(const CallWork& work, const Effect& effect) {
  if (work.call)
    return work.call->outcome == Outcome::failure && work.call->ending != CallEnding::real_time_limit;
  const auto calls = work.run.calls_at(work.run.commit_of(effect).start);
  const auto failed = std::ranges::count(calls, Outcome::failure, &Call::outcome);
  if (calls.empty() || (failed > 0 && failed < std::ssize(calls))) return std::nullopt;
  return failed > 0;
}

void judge_effect(const Evidence& evidence, const CallWork& work, const Operation& operation,
                  const Effect& effect, Tally& tally) {
  const bool live = evidence.is_live(operation, effect);
  const auto failed = call_failed(work, effect);
  if (!failed && live) {
    return tally.doubt(work.run.run.calls.empty()
                           ? Violation{{"there were no calls, so it is unknown whether a live effect belongs "
                                        "to one that failed"}}
                           : calls_are_mixed(work.run, work.run.commit_of(effect)));
  }
  if (live && work.call && work.call->accepted &&
      std::ranges::any_of(work.operations, &Operation::is_missing))
    return tally.doubt(only_accepted(work.run.number, work.number));
  if (!failed.value_or(false) && !replacement_of(evidence, operation)) return;
  if (live && work.call && work.call->ending == CallEnding::killed) {
    // That is how brownout tries whether a command heals.
    if (work.run.run.rerun && evidence.expect.author != Author::user) return;
    return tally.doubt(
        {{fmt::format("{} is live, but after a crash fault nobody was left to say how the call ended. Add "
                      "restart = true to "
                      "[subject], and let the fault strike a bounded number of times, as with first = 1",
                      describe(work.run.commit_of(effect)))},
         work.run.number,
         work.number,
         {effect.exchange}});
  }
  tally.judged();
  if (!live) return;
  if (evidence.refusal_may_hide_undo(work.run, effect))
    return tally.doubt(attempts_are_hidden(work.run, "no_orphans"));
  if (undo_always_failed(work.run, effect)) {
    tally.warning = fmt::format("{} is left live, as a fault met every attempt to undo it",
                                describe(work.run.commit_of(effect)));
    return;
  }
  // Explaining one looks through the whole call.
  tally.fail(tally.has_failed_on(effect.route)
                 ? Violation{.run = work.run.number, .call = work.number, .routes = {effect.route}}
                 : orphan(evidence, work, operation, effect));
  tally.mark(work.run, effect, EffectProblem::orphaned);
}

/// Whether a program that was started again failed without a further request, though nothing but the crash
/// had gone wrong and that request was safe to repeat. Then even an effect that no route undoes need not be
/// left.
bool abandoned_after_restart(const CallWork& work) {
  if (!work.ended_in(Outcome::failure) || work.call->crashes == 0 || work.call->ended_by_fault() ||
      work.call->ending == CallEnding::real_time_limit || work.run.run.calls_mixed ||
      !work.run.run.windows.empty())
    return false;
  bool was_struck = false;
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    for (const Exchange* attempt : chain->attempts) {
      const bool is_crash = attempt->symptom == Symptom::crash;
      if (attempt->detail.restarts != chain->first().detail.restarts || (was_struck && !is_crash))
        return false;
      if (is_crash ? attempt->key.empty() && attempt->may_write() : attempt->failed) return false;
      was_struck = was_struck || (is_crash && attempt->failed);
    }
  }
  return was_struck;
}

void judge_abandoned(const CallWork& work, const Effect& effect, Tally& tally) {
  const Exchange& write = work.run.commit_of(effect);
  tally.judged();
  tally.fail(
      {{fmt::format("{} was committed, and after a crash the program gave up without finishing the work",
                    describe(write)),
        "it to go on"},
       work.run.number,
       work.number,
       {write.id},
       finish_after_restart});
  tally.mark(work.run, effect, EffectProblem::orphaned);
}

void judge_no_orphans(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    const bool abandoned = abandoned_after_restart(work);
    for (const Operation& operation : work.operations) {
      for (const Effect* effect : operation.effects) {
        if (!evidence.routes.undos_of(effect->route).empty()) {
          judge_effect(evidence, work, operation, *effect, tally);
        } else if (abandoned && evidence.is_live(operation, *effect) &&
                   !evidence.routes[effect->route].optional) {
          judge_abandoned(work, *effect, tally);
        }
      }
    }
  }
  tally.conclude(
      fmt::format("{} had to be undone, and none was forgotten", counted(tally.judged_count(), "effect")),
      "nothing had to be undone");
}

}  // namespace

const Check checks::no_orphans{
    .id = "no_orphans",
    .dimension = Dimension::rollback,
    .critical = true,
    .finds_omissions = true,
    .title = "A call that fails leaves nothing behind",
    .why = "The user is told that it failed, and is still charged for the part that worked.",
    .fix = {.title = "Leaves a write behind when it fails",
            .program = "undo every step that was tried when the call fails, and run all the undos even if "
                       "one of them fails."},
    .judge = judge_no_orphans};

}  // namespace brownout
