#pragma once

#include <functional>
#include <string>

#include "harness/gate/gate.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

struct Listening {
  Pairs upstreams;  ///< names and URLs
  std::string control;
  std::string authority_pem;  ///< if an upstream has `tls`
  Pairs commands;             ///< of the upstreams that are also served over stdio
};

struct ServeOptions {
  std::string host;

  std::string reproduce;
  GateOptions gate;
  std::function<void(const Listening&)> on_listening;
  std::function<void(const Exchange&)> on_exchange;
  std::function<void(const std::string&)> note;
  std::function<void()> on_full;  ///< the history can hold no more
};

/// A run without a subject, until an interrupt. Gives the gated results of what was seen since the last POST
/// /run.
Results serve(Scenario scenario, const ServeOptions& options);

}  // namespace brownout
