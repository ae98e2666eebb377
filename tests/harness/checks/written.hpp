#pragma once

#include <string>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// What one attempt meets.
enum class Met { answer, outage, lost_reply };

/// One request of a made-up program, which is independent of its others.
struct Step {
  int item = 0;
  bool writes = false;
  std::vector<Met> attempts{Met::answer};
};

struct Program {
  std::vector<Step> steps;
  bool fresh_keys = false;  ///< a new idempotency key for each attempt
  bool claims_success = true;
  Duration wait = std::chrono::seconds{1};
};

/// What must not matter to a verdict.
struct Style {
  enum class KeyPlace { header, other_header, body, nested_body };

  std::string stamp;  ///< the name of a field that holds the time, if there is one
  bool compresses = false;
  KeyPlace key_place = KeyPlace::header;
  bool logs = false;
};

/// Writes the history of this program and of its reference, and judges it. No upstream takes part.
ScenarioResult judge_written(const Program& program, const Style& style);

}  // namespace brownout
