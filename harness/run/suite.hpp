#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/model/results.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

class ReferenceRuns;

struct RunOptions {
  std::optional<std::uint64_t> seed;  ///< in place of each scenario's
  std::optional<ClockKind> clock;
  int jobs = 1;
  /// The command line that shows a scenario again.
  std::function<std::string(const Scenario&, std::uint64_t seed)> reproduce;
  std::shared_ptr<ReferenceRuns> references;  ///< for all scenarios, if they differ only in their faults
  std::function<bool(const Scenario&, const History&)> wants_more_runs;
};

/// Is told how a suite gets on, on the thread that runs it.
class Progress {
 public:
  /// In the suite's order.
  virtual void judged(const ScenarioResult& /*result*/) {}
  /// A few words on how far it is, often.
  virtual void status(const std::string& /*text*/) {}

 protected:
  ~Progress() = default;
};

struct Suite {
  Results results;           ///< scored, but not gated. After an interrupt it has what had finished
  bool own_failure = false;  ///< brownout itself failed in some scenario
};

/// Runs go side by side, except those that need the machine to themselves.
Suite run_suite(std::span<const Scenario> scenarios, const RunOptions& options, Progress& progress);

}  // namespace brownout
