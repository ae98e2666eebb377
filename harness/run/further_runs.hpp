#pragma once

#include <functional>
#include <set>

#include "harness/checks/tally.hpp"
#include "harness/run/reference_runs.hpp"

namespace brownout {

/// Makes the runs that settle what a scenario's own runs leave open.
class FurtherRuns {
 public:
  /// `references` must be those of this scenario's subject and routes.
  FurtherRuns(const Scenario& scenario, ClockKind clock, std::uint64_t seed, ReferenceRuns& references)
      : scenario_(scenario), clock_(clock), seed_(seed), references_(references) {}

  /// Answers one of the questions in the history, or with more `records`. False if none is left that it can
  /// answer.
  bool answer(const std::set<Question>& questions, History& history, std::vector<RunRecord>& records);
  /// Whether the subject connects while that fault turns connections away. Nothing if no run may show it.
  std::optional<bool> meets(std::size_t fault) const;
  /// The credentials that the reference saw, if it was used.
  const Secrets& secrets() const { return secrets_; }

 private:
  bool add_reference(History& history);
  bool add_runs(const History& history, std::vector<RunRecord>& records);
  Run probe(const Scenario& variant, const History& history) const;

  const Scenario& scenario_;
  ClockKind clock_;
  std::uint64_t seed_;
  ReferenceRuns& references_;
  std::set<Question> asked_;
  Secrets secrets_;
};

}  // namespace brownout
