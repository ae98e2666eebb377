#pragma once

#include <string>

#include <brownout/resilience/operation.hpp>

#include "core/base/placeholders.hpp"
#include "harness/subjects/workflow/spec.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// The step's request to `route`, which is its own or a fallback's. The fields of `correction`, an object or
/// empty, replace those of its `json`. `key` is sent unless the step has an Idempotency-Key of its own.
Request step_request(const StepSpec& step, const RouteSpec& route, const Lookup& lookup,
                     const std::string& correction, const std::string& key);

/// Asks `route` to undo the effect that goes by `target`.
Request undo_request(const StepSpec& step, const RouteSpec& route, const Lookup& lookup,
                     const std::string& target, const std::string& key);

resilience::Effect effect_of(const RouteSpec& route);

/// For the log. It leaves out the query and the headers, where credentials go.
std::string shown_in_log(const Request& request);

}  // namespace brownout
