#pragma once

#include <optional>
#include <span>

#include "harness/lab/reference_runs.hpp"
#include "harness/run/suite.hpp"
#include "harness/search/injection.hpp"

namespace brownout {

/// What a search needs to know of one run.
struct Trial {
  /// A request that a further fault could strike.
  struct Next {
    FaultAddress at;
    RequestTraits traits;
    std::uint64_t kind = 0;  ///< equal for requests that differ only in their ids and their data
  };

  /// The failed checks, each with the route of its evidence. Equal for runs that fail in the same way.
  std::string failure;
  /// Equal for runs whose chains, ledger and outcome came to the same, however many retries that took.
  std::uint64_t end_state = 0;
  /// The requests that came after the schedule's last fault first struck, and that met none.
  std::vector<Next> later;
  bool missed = false;   ///< a fault found nothing to strike
  bool retried = false;  ///< the request that the last fault struck was sent again
  bool own_failure = false;
  ScenarioResult result;  ///< with its history only if it failed, or could not run
};

/// Runs schedules against one scenario.
class Trials {
 public:
  Trials(const Scenario& scenario, Lab& lab, ReferenceRuns& references)
      : base_(scenario),
        lab_(lab),
        planner_(scenario.world->mocks, scenario.plan),
        invitations_(*references.reference(), *scenario.world),
        unaimed_(unaimed_injections(references.traces().front(), *scenario.world)) {}

  const Scenario& scenario() const { return base_; }
  /// The faults that strike no request.
  const std::vector<Injection>& unaimed() const { return unaimed_; }
  int jobs() const { return lab_.jobs(); }
  Scenario scenario_for(const Schedule& schedule);
  Trial trial_of(ScenarioResult result, const Schedule& schedule) const;

  /// Side by side. Those that an interrupt or the time budget cut short have no trial. Unless `must_fire`, a
  /// run whose fault found nothing to strike is not made again. `meanwhile` gets the number done.
  std::vector<std::optional<Trial>> run(std::span<const Schedule> schedules, bool must_fire,
                                        const std::function<void(std::size_t)>& meanwhile);

 private:
  Trial run_one(const Schedule& schedule, bool must_fire);

  const Scenario& base_;
  Lab& lab_;
  Planner planner_;
  Invitations invitations_;
  std::vector<Injection> unaimed_;
  std::set<std::shared_ptr<ReferenceRuns>> references_;  ///< a run with another number of calls has its own
};

}  // namespace brownout
