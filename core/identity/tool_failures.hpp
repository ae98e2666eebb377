#pragma once

#include "core/model/history.hpp"

namespace brownout {

/// Whether this request to a model comes after a tool that can only have reported an error: since the model's
/// last turn a request has failed for good, and nothing was read afterwards that could have shown its fate.
bool follows_failed_tool(const Run& run, const Exchange& request);

}  // namespace brownout
