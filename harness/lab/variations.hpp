#pragma once

#include <set>
#include <vector>

#include "harness/scenario/plan.hpp"

// Variations of a plan that are run to settle a doubt, and are not judged.
namespace brownout {

/// Every answer is late, whether it is good or a fault.
Plan with_slow_replies(Plan plan);
/// The pairs of routes whose requests did not wait for each other in a run of that.
std::set<std::pair<std::string, std::string>> overlapping_routes(const Run& run);

/// What keeps some attempts waiting keeps all of them waiting.
Plan with_lasting_waits(Plan plan);

/// Each fault strikes only after a long silence.
Plan with_late_faults(Plan plan);
/// The routes on which a channel of gRPC did not wait for that.
std::set<std::string> hedged_routes(const Run& run);

inline constexpr int other_permanent_status = 422;

/// A fault that says "not found" gives that status instead.
Plan with_other_permanent_errors(Plan plan);

/// The run ends as soon as a client comes where that fault would have turned it away.
Plan with_connect_detector(Plan plan, std::size_t fault);

/// The read with that content in `reference` gets a reply of the same shape, with other values.
Plan with_other_reply(Plan plan, const MockSpec& mocks, const Run& reference, std::uint64_t read);

/// One for each of `changes_to_all_replies`.
std::vector<Plan> with_other_replies(const Plan& plan, const MockSpec& mocks);

}  // namespace brownout
