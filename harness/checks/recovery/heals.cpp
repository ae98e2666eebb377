#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/products/file_content.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/recovery/after_outage.hpp"
#include "harness/checks/result/comparison.hpp"
#include "harness/checks/result/file_excerpts.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {
namespace {

/// Compares a rerun with the reference. What a rerun after no fault gets wrong as well is no fault's doing.
class Healing {
 public:
  Healing(const Evidence& evidence, const RunEvidence& run, Questions& questions)
      : evidence_(evidence),
        run_(run),
        work_(evidence.work_of(run).back()),
        reference_(*evidence.reference),
        comparison_(reference_, received_, questions) {
    if (run.all_succeeded) received_.add(Received(work_));
    received_.repeated.clear();
    received_.totals_must_match = false;
  }

  /// The first thing that is wrong after a rerun which ended well. `control` may be null.
  std::optional<std::string> wrong_result(const Rerun& rerun, const Rerun* control) const {
    if (run_.run.calls.size() > 1 || evidence_.history.of_service) return std::nullopt;
    if (auto file = wrong_file(rerun, control, false)) return file;
    for (const auto part :
         {&Healing::missing_effect, &Healing::missing_observation, &Healing::missing_output}) {
      auto found = run_.all_succeeded ? std::nullopt : (this->*part)(rerun);
      if (found && !(control && (this->*part)(*control))) return found;
    }
    return std::nullopt;
  }

  std::optional<std::string> wrong_file(const Rerun& rerun, const Rerun* control, bool only_changed) const {
    const auto files = wrong_files(rerun, control, only_changed);
    return files.empty() ? std::nullopt : std::optional(files.front().what);
  }

  std::vector<Difference> wrong_files(const Rerun& rerun, const Rerun* control, bool only_changed) const {
    if (!rerun.left.error.empty()) return {};
    std::set<const Product*> known;
    const auto add = [&](const LeftFiles& left) {
      for (const Difference& difference : comparison_.of_files(left)) {
        if (difference.weight == Difference::Weight::sure) known.insert(difference.product);
      }
    };
    if (control) add(control->left);
    // What a success has left wrong is for `same_result` to tell.
    if (run_.all_succeeded) add(run_.run.left);
    auto differences = comparison_.of_files(rerun.left);
    std::erase_if(differences, [&](const Difference& difference) {
      return difference.weight != Difference::Weight::sure || known.contains(difference.product) ||
             (only_changed && difference.kind == Difference::Kind::missing);
    });
    return differences;
  }

 private:
  std::optional<std::string> missing_effect(const Rerun& rerun) const {
    const auto [first, second] =
        std::pair(live_effects_in(reference_.runs[0]), live_effects_in(reference_.runs[1]));
    for (const auto& [route, live] : first) {
      const RouteFacts& facts = evidence_.routes[route];
      if (facts.optional || !evidence_.routes.fallbacks_of(route).empty() || !second.contains(route))
        continue;
      const int left = rerun.live_effects.contains(route) ? rerun.live_effects.at(route) : 0;
      if (!facts.guessed && left == 0) return fmt::format("left no live effect of {}", route);
      // One that writes may do so in other batches. One that does not has taken the job for done.
      if (const int usual = std::min(live, second.at(route));
          !rerun.wrote_anew && left < usual && !server_has_it_all(rerun))
        return fmt::format("wrote nothing, which leaves {} of {} in place of {}",
                           counted(left, "live effect"), route, usual);
    }
    return std::nullopt;
  }

  bool server_has_it_all(const Rerun& rerun) const {
    const auto is_of_server = [&](const Product* product) {
      return product && reference_.file_of(*product).is_of_server;
    };
    return std::ranges::any_of(reference_.products,
                               [&](const Product& product) { return is_of_server(&product); }) &&
           std::ranges::none_of(comparison_.of_files(rerun.left), is_of_server, &Difference::product);
  }

  std::optional<std::string> missing_observation(const Rerun& rerun) const {
    const auto& [first, second] = reference_.runs;
    if (!rerun.observed || !first.observed || !second.observed) return std::nullopt;
    const auto difference = compare_state(*rerun.observed, {*first.observed, *second.observed});
    // Whoever runs a job twice has asked for what it then does twice.
    if (!difference || !difference->lacks_lines) return std::nullopt;
    return "`observe` " + difference->what;
  }

  /// A program that goes on from where it was prints only the rest.
  std::optional<std::string> missing_output(const Rerun& rerun) const {
    const bool is_control = &rerun == evidence_.history.learnt.control.get();
    if (!rerun.call.printed.text || work_.call->crashes > 0) return std::nullopt;
    const auto difference = comparison_.of_output(
        work_, std::string(is_control ? "" : work_.call->printed.view()) + "\n" + *rerun.call.printed.text);
    if (!difference || difference->weight != Difference::Weight::sure) return std::nullopt;
    return "its output " + difference->what;
  }

  const Evidence& evidence_;
  const RunEvidence& run_;
  const CallWork& work_;
  const Reference& reference_;
  Received received_;
  Comparison comparison_;
};

/// A client cannot release what a fault keeps it from releasing. The last write of a job is often such a one.
bool cleanup_was_kept_out(const CallWork& work) {
  const auto& chains = work.reference_runs[0]->chains_in_call[work.number];
  const auto last_write = std::find_if(chains.rbegin(), chains.rend(),
                                       [](const Chain* chain) { return chain->first().may_change_server(); });
  return std::ranges::any_of(work.operations, [&](const Operation& operation) {
    const Exchange& last = operation.last();
    const bool is_last = last_write != chains.rend() &&
                         (*last_write)->first().detail.identity.content == operation.identity().content;
    const bool cleans_up = is_removal(last.method) || operation.excused_by(Excuse::undo) ||
                           (is_last && !work.run.run.rerun->last_refusal.empty());
    const bool tried_enough =
        operation.met_only_refusals() || last.permanent || operation.chains.back()->attempts.size() > 1;
    return cleans_up && operation.never_got_through() && tried_enough;
  });
}

/// A file that the reference does not leave, and that may be what is in the way.
std::string leftover_in(const Run& run, const Reference& reference) {
  const auto usual = patterns_in(reference.runs[0].left);
  for (const LeftFile& file : run.left.files) {
    if (file.kind != FileKind::removed && role_of(file.path) != FileRole::log &&
        !usual.contains(pattern_of(file.path)))
      return ". It had left " + describe(file);
  }
  return "";
}

/// A write that was rejected, or that the program keeps in a file for someone to look at, is dealt with.
bool has_set_a_write_aside(const CallWork& work) {
  const auto lost = std::ranges::find_if(work.operations, [](const Operation& operation) {
    return operation.never_got_through() && operation.request->may_change_server();
  });
  if (lost == work.operations.end()) return false;
  if (!lost->met_only_refusals() && lost->last().permanent) return true;
  const Exchange& write = *lost->request;
  const auto sent = write.transcript ? std::string_view(write.transcript->request) : "";
  const ReplyValues values = values_in(sent.substr(std::min(sent.find("\n\n"), sent.size())));
  return std::ranges::any_of(work.run.run.left.files, [&](const LeftFile& file) {
    if (file.is_of_server || file.size == 0 || role_of(file.path) == FileRole::log) return false;
    const std::string content = content_of(file);
    const std::array<std::string_view, 2> twice{content, content};
    return file.size == write.body_bytes ||
           2 * ReferenceOutput(values, twice).steady_values().size() > values.size();
  });
}

/// A job may have one outcome for good: its program keeps a journal, or names it by fixed keys. It is then
/// right to stand by a failure. But a lock, a broken reply and a kill are no decision.
bool may_stand_by_outcome(const Evidence& evidence, const CallWork& work, const Rerun& control) {
  const Run& run = work.run.run;
  const auto any = [](const Run& in, auto holds) { return std::ranges::any_of(in.exchanges, holds); };
  if (evidence.history.of_service) return false;
  const bool claims_success = run.rerun->call.outcome == Outcome::success;
  const bool was_killed = work.call->ending == CallEnding::killed;
  if (claims_success && !was_killed && has_set_a_write_aside(work)) return true;
  if (!leftover_in(run, *evidence.reference).empty()) return false;
  if (any(run, [](const Exchange& one) { return one.undoes != 0; })) return true;
  const bool writes_once =
      !control.wrote_anew && any(evidence.reference->runs[0], std::mem_fn(&Exchange::was_applied));
  const auto is_broken_read = [](const Exchange& one) {
    return one.failed && one.status / 100 == 2 && !one.may_change_server();
  };
  return writes_once && !claims_success && !was_killed && run.rerun->last_refusal.empty() &&
         !any(run, is_broken_read);
}

std::string how_it_failed(const Rerun& rerun) {
  const auto lines = lines_of(rerun.call.output);
  return fmt::format("ended in {} ({}){}{}", name_of(rerun.call.outcome), rerun.call.detail,
                     rerun.last_refusal.empty() ? "" : " after " + rerun.last_refusal,
                     lines.empty() || !rerun.last_refusal.empty()
                         ? ""
                         : fmt::format(R"(, saying "{}")", clip(trimmed(lines.back()), 160)));
}

void judge_rerun(const Evidence& evidence, const RunEvidence& run, Tally& tally) {
  const Rerun& rerun = *run.run.rerun;
  const Rerun* control = evidence.history.learnt.control.get();
  const CallWork& work = evidence.work_of(run).back();
  const Healing healing(evidence, run, tally.questions);
  const bool failed = rerun.call.outcome != Outcome::success;
  tally.judged();
  if (!failed && !healing.wrong_result(rerun, nullptr)) return;
  tally.ask(Question::control);
  if (!control || rerun.call.ending == CallEnding::real_time_limit)
    return tally.doubt(
        {{"the program was run again in what was left, and that could not be judged"}, run.number}, true);
  // One that does not do its job twice is judged only on what is left.
  const bool runs_twice =
      control->call.outcome == Outcome::success && !may_stand_by_outcome(evidence, work, *control);
  if (failed && runs_twice && cleanup_was_kept_out(work)) return;
  const auto wrong = !runs_twice ? healing.wrong_file(rerun, control, true)
                     : failed    ? std::nullopt
                                 : healing.wrong_result(rerun, control);
  if (!wrong && !(failed && runs_twice)) return;
  const bool of_service = evidence.history.of_service;
  Violation seen{
      {fmt::format("with the faults gone, {} {}", of_service ? "a further call" : "the same command",
                   !wrong ? how_it_failed(rerun) + leftover_in(run.run, *evidence.reference)
                          : fmt::format("{}, and then {}", failed ? "failed" : "claimed success", *wrong)),
       "it to work as with no fault"},
      run.number,
      work.number};
  if (const Exchange* struck = run.first_struck()) seen.exchanges = run.chain_of(*struck).ids();
  if (of_service) seen.fix = causes::stays_broken;
  if (wrong) seen.files = excerpts_of(healing.wrong_files(rerun, control, !runs_twice), *evidence.reference);
  if (wrong)
    seen.fix = {
        "Trusts what a failed run has left",
        "note a step as done, or give a file its name, only once that has worked; and verify what an earlier "
        "run has left, a lock too, before trusting it."};
  tally.fail(std::move(seen));
}

/// `breaker` tells of one that does not close again, and more exactly.
bool breaker_is_at_fault(const Evidence& evidence) {
  if (!evidence.history.of_service || std::ranges::count(evidence.expect.skip, checks::breaker.id) > 0)
    return false;
  Tally of_breaker(evidence.history, checks::breaker.trusts_success);
  checks::breaker.judge(evidence, of_breaker);
  return of_breaker.status == Status::fail;
}

void judge_heals(const Evidence& evidence, Tally& tally) {
  if (breaker_is_at_fault(evidence)) return tally.conclude("", "the breaker is at fault");
  for (const RunEvidence& run : evidence.runs) {
    if (!run.run.calls.empty()) judge_later_calls(evidence, run, tally);
    if (!run.run.rerun) continue;
    tally.ask(Question::reference);
    if (evidence.work_of(run).back().is_comparable()) judge_rerun(evidence, run, tally);
  }
  tally.conclude("nothing that a fault left stood in the way afterwards", "no fault left anything behind");
}

}  // namespace

const Check checks::heals{.id = "heals",
                          .dimension = Dimension::recovery,
                          .traits = {.about_call = true},
                          .title = "With the faults gone, it works again",
                          .why =
                              "A lock, half a file or a wrong note outlives the outage, and every later "
                              "attempt trips over it until someone steps in.",
                          .fix = {.title = "Cannot run again after a failure",
                                  .program = "release locks and remove half-made files on every path, and "
                                             "let the next run take over what a dead one has left.",
                                  .skip_if = "someone is meant to step in after a failure"},
                          .judge = judge_heals};

}  // namespace brownout
