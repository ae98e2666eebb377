#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>

#include "mocks/http/delivery.hpp"
#include "mocks/run_setup.hpp"

namespace brownout {

/// What the upstreams of a run know of its subject, whatever they speak.
class SubjectState {
 public:
  /// The program of this call starts again. With 0 it is that of all calls.
  void restart(int call) { ++(call == 0 ? restarts_of_all_ : calls_[call].restarts); }
  void spare(int call) { calls_[call].spared = true; }
  void count_request(int call) { ++calls_[call].requests; }

  /// A write is about to go on to an external server. Those of `setup` and `observe` are the user's own.
  void write_for_real(const RunSetup& setup, std::size_t upstream, const Exchange& exchange) {
    if (has_started && !is_over && setup.on_real_write) setup.on_real_write(upstream, exchange);
    wrote_for_real = true;
  }

  int restarts_of(int call) const { return restarts_of_all_ + of(call).restarts; }
  bool meets_faults(int call) const { return !is_over && faults_are_on && !of(call).spared; }
  bool is_in_background() const { return waiting_callers == 0; }
  std::size_t requests_in(int call) const { return of(call).requests; }

  /// Ends the program that made this call, or with 0 every one. Not set where there is no subject.
  std::function<void(int call, const Crash&)> crash;
  /// The name of the [process] that has a connection from this port, if any. Not set where there is none.
  std::function<std::string(std::uint16_t)> process_with_port;
  bool has_started = false;
  bool is_over = false;  ///< what still comes is not the subject's doing
  bool faults_are_on = true;
  std::optional<int> waiting_callers;  ///< of a service
  bool wrote_for_real = false;         ///< a write has been passed on to an external server
  std::size_t faults_met = 0;

 private:
  struct OfCall {
    int restarts = 0;
    std::size_t requests = 0;
    bool spared = false;
  };

  OfCall of(int call) const {
    const auto found = calls_.find(call);
    return found == calls_.end() ? OfCall{} : found->second;
  }

  std::unordered_map<int, OfCall> calls_;
  int restarts_of_all_ = 0;
};

}  // namespace brownout
