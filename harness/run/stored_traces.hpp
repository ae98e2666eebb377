#pragma once

#include <optional>

#include "core/model/json/trace_json.hpp"
#include "core/secrets/secrets.hpp"

// Traces in a file, one on each line, so that a change to the judge can be tried on them in seconds.

namespace brownout {

/// Adds it to the file that BROWNOUT_TRACES names, if that is set, without its credentials.
void store_trace_if_asked(const ScenarioResult& judged, const Expectations& expect, const Secrets& secrets);

/// Judges the traces of one such file again, in their order.
class TraceJudge {
 public:
  /// The status of each check.
  std::map<std::string, Status> judge_again(StoredTrace trace);

 private:
  std::shared_ptr<Reference> reference_;
};

}  // namespace brownout
