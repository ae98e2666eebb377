#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/run/suite.hpp"

namespace brownout {

/// What an audit is pointed at.
struct AuditTarget {
  std::optional<CommandLine> command;
  std::string api;
  std::string proxy;
  std::string scenario;  ///< a file to take the upstreams from
  std::vector<std::string> variables;
};

/// Runs the program once against a healthy upstream, and gives those scenarios of the catalogue that fit
/// what it called. Throws BadInput if that run fails.
std::vector<Scenario> plan_audit(const AuditTarget& target, const RunOptions& options);

}  // namespace brownout
