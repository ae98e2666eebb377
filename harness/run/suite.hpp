#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/model/results.hpp"
#include "harness/lab/lab.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Gives the command line that shows a scenario again.
using Reproduce = std::function<std::string(const Scenario&)>;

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

/// The command that all of them test, without its credentials. Empty if there is no such one.
std::string program_in(std::span<const Scenario> scenarios);

Suite run_suite(std::span<const Scenario> scenarios, Lab& lab, const Reproduce& reproduce,
                Progress& progress);

}  // namespace brownout
