#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/run/suite.hpp"
#include "harness/scenario/load.hpp"

namespace brownout {

/// What an audit is pointed at.
struct AuditTarget {
  std::optional<CommandLine> command;
  std::vector<std::string> apis;
  std::string proxy;
  std::string start;
  std::string scenario;  ///< a file to take the upstreams from
  std::vector<std::string> variables;
  std::vector<std::string> hosts;  ///< patterns to intercept

  std::vector<std::string> protos;
  std::vector<std::string> proto_paths;
  bool http2 = false;
  Overrides overrides;
};

struct Audit {
  std::vector<Scenario> scenarios;
  Coverage coverage;
  std::shared_ptr<ReferenceRuns> references;  ///< which all of them share
};

/// Runs the program against a healthy upstream, and gives those scenarios of the catalogue that fit what it
/// called. Throws BadInput if it fails there.
Audit prepare_audit(const AuditTarget& target, Lab& lab);

}  // namespace brownout
