#pragma once

#include "core/model/history.hpp"

// What is put right, or added, in the history of a run once that is over.
namespace brownout {

/// A client that was stopped at its time limit did not leave: it was still holding its request.
void mark_still_held(Run& run);
/// The wait in which nothing more came is no part of the run.
void cut_idle_end(Run& run, Duration settle);
void add_long_outputs(std::vector<Call>& calls, LeftFiles& left);
/// Nothing unless it was long, and little of it was skipped. `held` is the time that real servers took.
std::optional<std::string> why_mostly_real(Duration passed, Duration skipped, Duration held);

}  // namespace brownout
