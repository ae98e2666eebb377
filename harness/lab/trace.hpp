#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "harness/clocks/run_clock.hpp"
#include "harness/files/run_files.hpp"
#include "harness/frames/stack.hpp"
#include "mocks/upstreams.hpp"

namespace brownout {

/// All that was seen of one run.
struct Trace {
  Observation seen;
  ClockKind clock = ClockKind::real;
  std::string clock_note;       ///< why it is not the clock that `auto` prefers
  bool warp_was_wrong = false;  ///< time was skipped that should not have been, but its writes were real
  bool wrote_for_real = false;
  bool connect_detected = false;  ///< by a probe, which ended the run
  Duration allowance{};
  Duration wall{};
  std::set<std::string> hosts_reached;    ///< the names whose connections were intercepted
  std::shared_ptr<const RunFiles> files;  ///< if its plan keeps them
  std::map<int, Stack> stacks;            ///< by exchange, if its plan seeks one
  std::string error;                      ///< why it could not be run
  bool own_failure = false;  ///< that error is brownout's or the machine's, and not the scenario's
};

}  // namespace brownout
