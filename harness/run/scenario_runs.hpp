#pragma once

#include <set>

#include "harness/checks/tally.hpp"
#include "harness/lab/reference_runs.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Makes a scenario's runs, and the further ones that settle what those leave open.
class ScenarioRuns {
 public:
  ScenarioRuns(Lab& lab, const Scenario& scenario)
      : lab_(lab),
        scenario_(scenario),
        references_(lab.references_for(scenario.world, scenario.plan_for(0))) {}

  /// One of its own runs, from 0. Several threads may ask at once.
  Trace run(int index, bool wants_quiet = false) const;
  /// The same again, or one call of it with no fault, only to learn which code makes its requests.
  Trace run_for_stacks(int index, bool has_faults, std::function<bool(const Run&)> is_wanted) const;

  /// By their place in the history, where each is added or replaces another.
  using NewRuns = std::map<std::size_t, Trace>;
  /// Answers one of the questions in the history, or with new runs. False if none is left that it can answer.
  bool answer(const Questions& questions, History& history, NewRuns& added);
  /// Whether the subject connects while that fault turns connections away. Nothing if no run may show it.
  std::optional<bool> meets(std::size_t fault) const;
  ReferenceRuns& references() const { return *references_; }

 private:
  Plan plan_for(int index) const;
  bool try_other_replies(const std::set<std::uint64_t>& reads, Learnt& learnt) const;
  bool add_runs(const History& history, NewRuns& added) const;
  bool replace_busiest_run(const History& history, NewRuns& added);

  Lab& lab_;
  const Scenario& scenario_;
  std::shared_ptr<ReferenceRuns> references_;
  std::shared_ptr<const Reference> asked_reference_;
  std::set<Question> asked_;
  std::size_t runs_replaced_ = 0;
};

/// Whether a fault that brownout aimed itself found nothing to strike in that run.
bool missed_its_aim(const Plan& plan, const Trace& trace);

}  // namespace brownout
