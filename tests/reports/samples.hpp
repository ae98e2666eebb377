#pragma once

#include <string>

#include "core/model/results.hpp"

// Written results for the tests of the reports.
namespace brownout::samples {

/// Two 503s, then a 200.
ScenarioResult recovered();

/// A retry that came long before the Retry-After.
ScenarioResult too_eager();

/// A booking whose reply was lost, and which was never cancelled.
ScenarioResult orphaned_booking();

/// `calls` calls of one request each; those in the second quarter of the run fail.
ScenarioResult under_load(int calls);

/// `recovered` and `too_eager`, with the gate that they fail.
Results suite();

ObservedPolicy policy();

/// Every part that results can have: a baseline, a shard, a policy, an exploration, and each verdict.
Results everything();

/// `everything`, with `text` in every string.
Results everything_saying(const std::string& text);

/// Markup, workflow commands, terminal escapes, a bidi override and invalid UTF-8.
std::string hostile_text();

}  // namespace brownout::samples
