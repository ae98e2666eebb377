#pragma once

#include <optional>
#include <string>

#include "harness/subjects/subject.hpp"

// The commands that run before and after a subject, in real time. `clock` drives the loop meanwhile.
namespace brownout {

/// Throws SubjectError if it fails.
void run_setup(const ProgramSpec& setup, SubjectContext& context, RunClock& clock);

struct Observed {
  std::optional<std::string> text;
  std::string error;  ///< why there is none
};

/// It may fail because of what the subject did. Throws SubjectError only if it cannot start.
Observed run_observe(ProgramSpec observe, const Subject& subject, SubjectContext& context, RunClock& clock);

}  // namespace brownout
