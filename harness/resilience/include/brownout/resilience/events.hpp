#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

using Labels = std::vector<std::pair<std::string, std::string>>;

/// One attempt, decision, change of state or undo.
struct Event {
  Date time;
  std::string component;  ///< "attempt", "retry", "breaker", "rollback", ...
  std::string action;     ///< "started", "failed", "opened", ...
  std::string name;       ///< of the policy, step or tool
  int attempt = 0;        ///< from 1; 0 if the event belongs to no attempt
  std::string error_type;
  std::string error_message;
  std::optional<Duration> wait;
  std::string detail;
  std::string inputs;
  Labels context;
  std::string exception = {};  ///< the class of the exception that the error came from
};

/// Called on the thread where the event happened, with no lock of the library held. An exception from a
/// sink ends the call, after its undos.
using Sink = std::function<void(const Event&)>;

/// One JSON object on one line, without the members that are empty. Invalid UTF-8 becomes U+FFFD.
std::string to_json(const Event& event);

/// Writes and flushes a line for each event, one thread at a time. The stream must outlive the sink.
Sink json_lines(std::ostream& stream);

}  // namespace brownout::resilience
