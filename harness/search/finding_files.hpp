#pragma once

#include "core/secrets/secrets.hpp"
#include "harness/search/explore.hpp"

// A finding as a scenario file.

namespace brownout {

/// Includes the explored file's own upstreams and policy, without what it says of one particular course of
/// events.
std::string heading_for(const std::filesystem::path& explored);

/// Those that still begin with brownout's comment.
void remove_earlier_findings(const ExploreTarget& target);

struct WrittenFinding {
  std::filesystem::path file;
  bool lacks_credential = false;  ///< that the command line had
};

/// `scenario` is that of the group's schedule.
WrittenFinding write_finding(const ExploreTarget& target, const FailureGroup& group, const Scenario& scenario,
                             const Secrets& secrets);

}  // namespace brownout
