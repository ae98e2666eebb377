#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/result/observed_state.hpp"
#include "harness/checks/result/received.hpp"
#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

/// The effects of one route. Where no file describes the routes, those of one path.
struct EffectCounts {
  const Exchange* example = nullptr;
  int live = 0;
  int excused = 0;  ///< live ones that need not match, and missing ones that were made up for
  std::array<int, 2> in_reference{};
  bool committed_in_reference = false;
  bool may_vary = false;
  bool has_one_target = true;
};

std::map<std::uint64_t, EffectCounts> count_effects(const Evidence& evidence, const CallWork& work) {
  std::map<std::uint64_t, EffectCounts> all;
  const auto counts_for = [&](const Exchange& write) -> EffectCounts& {
    const RouteFacts& route = evidence.routes[write.route];
    EffectCounts& counts = all[route.guessed ? write.detail.identity.target : digest(write.route)];
    const ReferenceCounts* in_reference = work.counts_of(write.detail.identity.content);
    counts.may_vary = counts.may_vary || route.optional ||
                      (in_reference && in_reference->pace > Duration::zero()) ||
                      (route.guessed && !work.counts_of(write.detail.identity.target));
    if (!counts.example) counts.example = &write;
    counts.has_one_target =
        counts.has_one_target && write.detail.identity.target == counts.example->detail.identity.target;
    return counts;
  };
  for (std::size_t i = 0; i < work.reference_runs.size(); ++i) {
    for (const Effect* effect : work.reference_runs.at(i)->effects_in_call[work.number]) {
      EffectCounts& counts = counts_for(work.reference_runs.at(i)->commit_of(*effect));
      counts.committed_in_reference = true;
      counts.in_reference.at(i) += effect->undone_by == 0 ? 1 : 0;
    }
  }
  for (const Operation& operation : work.operations) {
    int live = 0;
    for (const Effect* effect : operation.effects) {
      if (!evidence.is_live(operation, *effect)) continue;
      EffectCounts& counts = counts_for(work.run.commit_of(*effect));
      live = ++counts.live;
      if (operation.is_stand_in || undo_always_failed(work.run, *effect) ||
          evidence.refusal_may_hide_undo(work.run, *effect))
        ++counts.excused;
    }
    const bool made_up_for = operation.stand_in || (operation.fate == Fate::done && !operation.answered &&
                                                    operation.effects.empty());
    if (live == 0 && made_up_for) ++counts_for(*operation.request).excused;
  }
  return all;
}

/// The same items in more or fewer requests. One that is live twice is for `no_duplicates` to tell.
bool was_only_regrouped(const CallWork& work, const EffectCounts& counts) {
  return counts.has_one_target && work.batches.is_complete(*counts.example);
}

std::optional<CheckMessage> other_number_of_effects(const Evidence& evidence, const CallWork& work) {
  // A write that was handed to a stand-in takes the steps that follow from it along.
  const bool handed_over = std::ranges::any_of(work.operations, [](const Operation& operation) {
    return operation.is_stand_in && !operation.effects.empty();
  });
  for (const auto& [key, counts] : count_effects(evidence, work)) {
    const auto [least, most] = std::ranges::minmax(counts.in_reference);
    // A service may catch up, in one call, with what it does in another.
    const bool of_another_call = !counts.committed_in_reference &&
                                 work.reference->targets.contains(counts.example->detail.identity.target);
    const bool too_few = counts.live + counts.excused < least && !handed_over;
    const bool too_many = counts.live - counts.excused > most && !of_another_call;
    if (counts.may_vary || (!too_few && !too_many) || was_only_regrouped(work, counts)) continue;
    return CheckMessage{fmt::format("the call claimed success, but left {} of {}",
                                    counted(counts.live, "live effect"), describe(*counts.example)),
                        fmt::format("{}, as with no fault", too_few ? least : most)};
  }
  return std::nullopt;
}

/// A write may also carry what the client got twice, or only a part of what its first attempt had.
const Exchange* write_with_other_data(const Evidence& evidence, const CallWork& work,
                                      const Received& received) {
  for (const Operation& operation : work.operations) {
    for (const Effect* effect : operation.effects) {
      const Exchange& write = work.run.commit_of(*effect);
      const bool is_changed =
          work.counts_of(write.detail.identity.target) && !work.counts_of(write.payload_digest);
      if (!is_changed || !effect->item.empty() || !evidence.is_live(operation, *effect) ||
          evidence.routes[write.route].optional)
        continue;
      const Exchange& first = *operation.request;
      const bool shrank = operation.chains.size() > 1 && !operation.chains.front()->last().permanent &&
                          write.body_bytes < first.body_bytes &&
                          !(is_part_of(write, first) && work.batches.is_complete(write));
      if (shrank || (received.got_a_reply_twice && !received.other_data && write.chain == first.chain &&
                     !work.counts_of(operation.identity().content)))
        return &write;
    }
  }
  return nullptr;
}

std::optional<CheckMessage> other_output(const CallWork& work, const Received& received, Tally& tally) {
  const ReferenceOutput in_reference(work.reference_runs, work.number);
  const OutputLines printed = in_reference.read(*work.call->printed.text);
  const auto about = [](std::string_view what, std::string_view value) {
    return CheckMessage{
        fmt::format(R"(the call claimed success, but its output {} "{}")", what, clip(value, 60)),
        "the data that it prints with no fault"};
  };
  const auto missing = in_reference.missing_value(printed, received.excused);
  // What a program had not flushed dies with it.
  if (missing && work.call->crashes > 0) {
    tally.doubt({{about("lacks", *missing).seen +
                  ", which may have been lost in the crash. Print its lasting results with `observe`"},
                 work.run.number,
                 work.number});
    return std::nullopt;
  }
  if (missing) return about("lacks", *missing);
  // Each time that it is run, a program prints its own part, and perhaps the earlier ones again.
  if (work.call->reruns > 0 || work.call->crashes > 0) return std::nullopt;
  if (const auto value = in_reference.repeated_value(printed, received.repeated))
    return about("repeats", *value);
  if (!received.got_a_reply_twice || received.other_data) return std::nullopt;
  for (const auto& number : in_reference.changed_numbers(printed)) {
    if (!printed.numbers.contains(number.place)) continue;
    tally.ask(Question::derived_numbers);
    const auto& derived = work.reference->derived_numbers;
    if (derived && derived->contains(number.place))
      return about("has another number in place of", number.in_reference);
  }
  return std::nullopt;
}

std::vector<int> first_failure(const CallWork& work) {
  const auto& chains = work.run.chains_in_call[work.number];
  const auto failed = std::ranges::find_if(chains, [](const Chain* chain) { return chain->first().failed; });
  return failed == chains.end() ? std::vector<int>{} : (*failed)->ids();
}

void judge_result(const Evidence& evidence, const CallWork& work, Tally& tally) {
  tally.judged();
  const Received received(work);
  auto difference = other_number_of_effects(evidence, work);
  if (const Exchange* write = difference ? nullptr : write_with_other_data(evidence, work, received))
    difference = {fmt::format("the call claimed success, but {} wrote other data", describe(*write)),
                  "what it writes with no fault"};
  const bool is_kept = work.call->printed.text && work.reference_runs[0]->call(work.number)->printed.text;
  if (!difference && is_kept) difference = other_output(work, received, tally);
  const auto failure = first_failure(work);
  const bool redirected = !failure.empty() && work.run.exchange(failure.back()).status / 100 == 3;
  Advice advice{redirected ? "follow a redirect (curl needs -L), or fail on it: its body is not the answer."
                           : ""};
  if (work.call->crashes > 0)
    advice = {
        "mark a step as done only once it has been answered, and when started again, repeat the others under "
        "the same keys."};
  if (difference) return tally.fail({*difference, work.run.number, work.number, failure, advice});
  if (!is_kept)
    tally.doubt(
        {{"its output is over 1 MiB, so only its effects were compared. Write large results to a file"},
         work.run.number,
         work.number});
}

/// A call that went another way may rightly leave another state.
bool may_leave_other_state(const Evidence& evidence, const CallWork& work) {
  return std::ranges::any_of(work.operations, [&](const Operation& operation) {
    const Exchange& request = *operation.request;
    return operation.is_stand_in || operation.fate == Fate::absent ||
           (!operation.answered && evidence.routes[request.route].optional && !request.is_bytes());
  });
}

/// `calls` is all the work of one run.
void judge_state(const Evidence& evidence, std::span<const CallWork> calls, Tally& tally) {
  const CallWork& any = calls.front();
  const Run& run = any.run.run;
  if (!any.run.all_succeeded || (!run.observed && run.observe_error.empty())) return;
  if (!run.observed) return tally.doubt({{run.observe_error}, any.run.number}, true);
  tally.ask(Question::reference);
  if (!any.compares_state()) {
    tally.warning =
        "what `observe` printed was not compared: that takes a reference in which every call succeeds. "
        "Behind a proxy, add reference = true";
    return;
  }
  if (std::ranges::any_of(calls, [&](const CallWork& work) { return may_leave_other_state(evidence, work); }))
    return;
  tally.judged();
  const auto difference = compare_state(
      *run.observed, {*any.reference_runs[0]->run.observed, *any.reference_runs[1]->run.observed});
  if (!difference) return;
  if (!difference->is_sure) return tally.doubt({{"`observe` " + difference->what}, any.run.number}, true);
  const auto struck =
      std::ranges::find_if(run.exchanges, [](const Exchange& exchange) { return !exchange.fault.empty(); });
  const bool has_fault = struck != run.exchanges.end();
  tally.fail({{"success was claimed, but `observe` " + difference->what, "what it prints with no fault"},
              any.run.number,
              has_fault ? struck->call : 0,
              has_fault ? any.run.chain_of(*struck).ids() : std::vector<int>{},
              {.program = "make each write safe to repeat, as with a unique key and ON CONFLICT, and repeat "
                          "one whose fate is unknown: a COMMIT "
                          "whose answer is lost may have been carried out, or not.",
               .route = "If that part of the state may rightly differ, leave it out of `observe`."}});
}

void judge_same_result(const Evidence& evidence, Tally& tally) {
  for (std::span rest = evidence.work; !rest.empty();) {
    const auto of_run = rest.first(rest.front().run.run.calls.size() + 1);
    judge_state(evidence, of_run, tally);
    rest = rest.subspan(of_run.size());
  }
  for (const CallWork& work : evidence.work) {
    // A step that a restarted program skips leaves no trace on the wire.
    if (work.ended_in(Outcome::success) && work.call->crashes > 0) tally.ask(Question::reference);
    // Where some requests belong to no call, what this one did is not known in full.
    const bool is_whole = !work.run.run.calls_mixed || work.run.chains_in_call[0].empty();
    // A call that was told that something is not there rightly has another result.
    const auto may_differ = [](const Operation& operation) {
      return operation.fate == Fate::unsure || operation.fate == Fate::absent;
    };
    if (work.ended_in(Outcome::success) && work.is_comparable() && is_whole &&
        std::ranges::none_of(work.operations, may_differ))
      judge_result(evidence, work, tally);
  }
  tally.conclude("the effects and the data are those of a run with no fault",
                 evidence.reference ? "no call could be compared with a success" : "there is no reference");
}

}  // namespace

const Check checks::same_result{
    .id = "same_result",
    .dimension = Dimension::recovery,
    .traits = {.about_call = true},
    .finds_omissions = true,
    .trusts_success = true,

    .title = "A success has the same result as with no fault",
    .why =
        "Every request may have been answered in the end, and the result still have a part twice, or lack "
        "one.",
    .fix = {.program = "retry the request that failed and not the whole job, or drop what the failed attempt "
                       "gathered; and fail when a part is missing.",
            .skip_if = "the result may rightly differ"},
    .judge = judge_same_result};

}  // namespace brownout
