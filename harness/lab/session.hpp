#pragma once

#include <functional>
#include <stdexcept>

#include "harness/lab/trace.hpp"
#include "harness/scenario/plan.hpp"
#include "harness/scenario/world.hpp"

namespace brownout {

/// Warp gave up, and the run cannot go on as it is.
struct WarpRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the Lab has decided about one run.
struct SessionOptions {
  ClockKind clock = ClockKind::real;
  /// Any doubt of warp's throws WarpRefused. Otherwise only one does that comes after time was skipped, or
  /// while the servers share the clock, and none after a real write.
  bool warp_required = false;
  bool servers_share_clock = false;
  const Reference* reference = nullptr;
  std::function<void(const std::string&)> note;
  std::function<void(std::size_t upstream, const Exchange&)> on_real_write;
  /// Gives the rerun that followed such leftovers before, or else the one that `make` gives.
  std::function<std::shared_ptr<const Rerun>(std::uint64_t leftovers, const std::function<Rerun()>& make)>
      rerun_for;
};

/// Fresh files, servers and upstreams, the subject, and its calls. Also throws SubjectError and Interrupted.
Trace run_session(const World& world, const Plan& plan, const SessionOptions& options);

/// An authority, if any of the upstreams needs one.
std::shared_ptr<Authority> authority_for(const MockSpec& mocks, const std::string& host);

}  // namespace brownout
