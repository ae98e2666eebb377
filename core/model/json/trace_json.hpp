#pragma once

#include <map>
#include <string>

#include "core/model/expectations.hpp"
#include "core/model/reference.hpp"
#include "core/model/results.hpp"

namespace brownout {

/// All that the judge read of one scenario, and what it said.
struct StoredTrace {
  std::string name;
  History history;  ///< without its reference, which is learnt again from the runs
  Expectations expect;
  bool has_reference = false;
  std::optional<std::array<Run, 2>> reference_runs;  ///< left out where they are those of the trace before
  std::optional<Reference::Digests> derived_numbers;
  std::map<std::string, Status> statuses;  ///< by check
};

/// On one line.
std::string render_trace(const StoredTrace& trace);
/// Only for what `render_trace` wrote: it does not look whether the numbers in it are consistent.
StoredTrace read_trace(std::string_view line);

}  // namespace brownout
