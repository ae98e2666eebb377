#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/model/expectations.hpp"
#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// A history and its expectations, worked through once for all the checks.
class Evidence {
 public:
  /// With `slack`, times may be off by that much more than the history's allowance.
  Evidence(const History& observed, const Expectations& expected, Duration slack = {});
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  /// That of call 0, and then those of its calls.
  std::span<const CallWork> work_of(const RunEvidence& run) const;
  /// Whether a refusal may have hidden an undo of this effect.
  bool refusal_may_hide_undo(const RunEvidence& run, const Effect& effect) const;
  /// Not undone, and not one that the server discards because the client never learnt of it.
  bool is_live(const Operation& operation, const Effect& effect) const;

  const History& history;
  const Expectations& expect;
  const Reference* reference;  ///< null if there is none
  Duration allowance;
  Routes routes;
  std::vector<RunEvidence> runs;
  std::vector<CallWork> work;  ///< of each call of each run

 private:
  std::vector<RunEvidence> reference_runs_;
  std::deque<ServerState> server_states_;
};

/// Whether undos were sent for it, and a fault met each of them.
bool undo_always_failed(const RunEvidence& run, const Effect& effect);

}  // namespace brownout
