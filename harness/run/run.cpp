#include "harness/run/run.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/process/interrupt.hpp"
#include "harness/run/session.hpp"
#include "harness/subjects/subject.hpp"

namespace brownout {
namespace {

RunRecord on_best_clock(const Scenario& scenario, ClockKind asked, std::uint64_t seed,
                        const Reference* reference) {
  const bool automatic = asked == ClockKind::automatic;
  if (asked == ClockKind::real) return run_on_clock(scenario, asked, false, seed, reference);
  std::string obstacle;
  if (std::holds_alternative<WorkflowSpec>(scenario.subject)) {
    if (asked == ClockKind::warp)
      throw SubjectError("the warp clock is for processes, and this subject is a workflow. Use --clock auto");
    if (!scenario.has_proxy()) return run_on_clock(scenario, ClockKind::virtual_time, false, seed, reference);
    obstacle = "the real server behind `proxy` lives in real time";
  } else if (asked == ClockKind::virtual_time) {
    throw SubjectError("the virtual clock is for workflows, and this subject is a process. Use --clock auto");
  } else {
    try {
      return run_on_clock(scenario, ClockKind::warp, !automatic, seed, reference);
    } catch (const WarpRefused& refusal) {
      obstacle = refusal.what();
    }
  }
  if (!automatic)
    throw SubjectError(fmt::format("the {} clock cannot be used: {}", name_of(asked), obstacle));
  RunRecord record = run_on_clock(scenario, ClockKind::real, false, seed, reference);
  record.clock_note = obstacle;
  return record;
}

RunRecord on_free_port(const Scenario& scenario, ClockKind clock, std::uint64_t seed,
                       const Reference* reference) {
  constexpr int most_ports = 4;
  for (int ports = 1;; ++ports) {
    try {
      return on_best_clock(scenario, clock, seed, reference);
    } catch (const PortTaken&) {
      if (ports == most_ports) throw;
    }
  }
}

}  // namespace

std::uint64_t seed_of_run(const Scenario& scenario, std::uint64_t seed, int index) {
  return mix(mix(seed, digest(scenario.name)), index);
}

RunRecord run_once(const Scenario& scenario, ClockKind clock, std::uint64_t seed, int index,
                   const Reference* reference) {
  constexpr int most_tries = 3;
  const auto began = std::chrono::steady_clock::now();
  RunRecord record;
  try {
    for (int tries = 0; tries < most_tries; ++tries) {
      record = on_free_port(scenario, clock, seed_of_run(scenario, seed, index), reference);
      if (!record.seen.run.stalled || scenario.has_proxy()) break;
    }
  } catch (const SubjectError& error) {
    record.error = error.what();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    record.error = fmt::format("brownout failed: {}", no_memory ? "out of memory" : error.what());
    record.own_failure = true;
  }
  record.wall = std::chrono::steady_clock::now() - began;
  return record;
}

}  // namespace brownout
