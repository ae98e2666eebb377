#pragma once

#include <stdexcept>

#include "harness/run/run.hpp"

namespace brownout {

/// Warp gave up, and the run cannot go on as it is.
struct WarpRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One run on this very clock. If it `insists`, any doubt of warp's throws WarpRefused; otherwise only one
/// that comes after time was skipped. Also throws SubjectError and Interrupted.
RunRecord run_on_clock(const Scenario& scenario, ClockKind kind, bool insists, std::uint64_t seed,
                       const Reference* reference);

/// An authority, if any of the upstreams needs one.
std::shared_ptr<Authority> authority_for(const MockSpec& mocks, const std::string& host);

}  // namespace brownout
