#pragma once

#include <set>
#include <vector>

#include "harness/scenario/scenario.hpp"

// Variants of a scenario that are run to settle a doubt, and are not judged.
namespace brownout {

/// Every answer is late, whether it is good or a fault.
Scenario with_slow_replies(Scenario scenario);
/// The pairs of routes whose requests did not wait for each other in a run of that.
std::set<std::pair<std::string, std::string>> overlapping_routes(const Run& run);

/// What keeps some attempts waiting keeps all of them waiting.
Scenario with_lasting_waits(Scenario scenario);

/// Each fault strikes only after a long silence.
Scenario with_late_faults(Scenario scenario);
/// The routes on which a channel of gRPC did not wait for that.
std::set<std::string> hedged_routes(const Run& run);

inline constexpr int other_permanent_status = 422;

/// A fault that says "not found" gives that status instead.
Scenario with_other_permanent_errors(Scenario scenario);

/// The run ends as soon as a client comes where that fault would have turned it away.
Scenario with_witness(Scenario scenario, std::size_t fault);

/// One each in which the replies have other numbers in their lists, other numbers elsewhere, and longer
/// lists.
std::vector<Scenario> with_other_replies(const Scenario& scenario);

}  // namespace brownout
