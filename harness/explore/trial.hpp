#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/explore/injection.hpp"
#include "harness/run/reference_runs.hpp"
#include "harness/run/suite.hpp"

namespace brownout {

/// A request that a further fault could strike.
struct Opening {
  Injection place;  ///< it names no fault
  /// Equal for like requests after which the client went on to do the same, whatever came before them.
  std::uint64_t future = 0;
};

/// What a search needs to know of one run.
struct Trial {
  /// The failed checks, each with the route of its evidence. Equal for runs that fail in the same way.
  std::string failure;
  std::string seen;  ///< what the first failed check saw
  /// Equal for runs whose chains, ledger and outcome came to the same, however many retries that took.
  std::uint64_t end_state = 0;
  /// Equal for runs in which the last fault left the client with the same still to do, over the same ledger.
  std::uint64_t state = 0;
  /// The requests that came after the schedule's last fault first struck, and that met none.
  std::vector<Opening> later;
  bool inconclusive = false;
  bool fired = false;  ///< that fault fired
  int retries = 0;     ///< how often the request that it struck was sent again
};

Trial trial_of(const ScenarioResult& result, const Scenario& scenario, const Schedule& schedule);

/// Runs schedules against one scenario, side by side.
class Trials {
 public:
  Trials(const Scenario& scenario, ClockKind clock, std::uint64_t seed, int jobs, ReferenceRuns& references)
      : base_(scenario), scenarios_(jobs, scenario), clock_(clock), seed_(seed), references_(references) {}

  const Scenario& scenario() const { return base_; }
  ClockKind clock() const { return clock_; }
  /// A run with another number of calls has a reference of its own. Only for the calling thread.
  ReferenceRuns& references_for(const Schedule& schedule);

  /// One for each schedule from the front, until `go_on` says no. It is asked on the calling thread, with
  /// the number done. An interrupt ends it too. Throws BadInput if the subject cannot start.
  std::vector<Trial> run(std::span<const Schedule> schedules,
                         const std::function<bool(std::size_t done)>& go_on);

 private:
  Trial run_one(Scenario& scenario, const Schedule& schedule, ReferenceRuns& references) const;

  Scenario base_;
  std::vector<Scenario> scenarios_;  ///< one for each thread to put its faults in
  ClockKind clock_;
  std::uint64_t seed_;
  ReferenceRuns& references_;
  std::map<int, ReferenceRuns> references_by_calls_;
  std::map<Injection, FaultRule> rules_;
};

}  // namespace brownout
