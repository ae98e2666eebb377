#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// Adds one shard of an exploration to those before it. A failure that several found stays one finding.
void add_explored_shard(Results& merged, Results shard);

/// Adds the scenarios of another run, and its exploration if it has one.
void append_results(Results& merged, Results part);

}  // namespace brownout
