#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "harness/scenario/scenario.hpp"
#include "mocks/upstreams.hpp"

namespace brownout {

/// One run as it came out.
struct RunRecord {
  Observation seen;
  ClockKind clock = ClockKind::real;
  std::string clock_note;       ///< why it is not the clock that `auto` prefers
  bool warp_was_wrong = false;  ///< time was skipped that should not have been, but its writes were real
  bool witnessed = false;       ///< a probe's witness saw a client connect, which ended the run
  Duration allowance{};
  Duration wall{};
  std::set<std::string> hosts_reached;  ///< the names whose connections were intercepted
  std::string error;                    ///< why the subject could not start
  bool own_failure = false;             ///< that error is brownout's or the machine's, and not the scenario's
};

/// Fresh upstreams, the subject, and its calls. A run in which brownout itself was held up is made again,
/// unless its writes were real. Throws only Interrupted.
RunRecord run_once(const Scenario& scenario, ClockKind clock, std::uint64_t seed, int index,
                   const Reference* reference = nullptr);

std::uint64_t seed_of_run(const Scenario& scenario, std::uint64_t seed, int index);

}  // namespace brownout
