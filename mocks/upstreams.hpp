#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/clock.hpp"
#include "core/model/history.hpp"
#include "core/secrets/secrets.hpp"
#include "mocks/faults/fault_plan.hpp"
#include "mocks/limits.hpp"
#include "mocks/net/network.hpp"
#include "mocks/net/tls.hpp"
#include "mocks/run_setup.hpp"
#include "mocks/spec.hpp"

namespace brownout {

struct OpenConnections;

/// What the checks need to know of the routes.
std::vector<RouteFacts> facts_of(const MockSpec& spec);

/// All that the upstreams saw of one run. Its credentials are not yet scrubbed.
struct Observation {
  Run run;
  std::vector<bool> fired;  ///< for each fault
  std::vector<std::string> warnings;
  std::vector<std::string> errors;
  Secrets secrets;
  std::set<std::size_t> looked_up;  ///< the upstreams whose names the subject asked for
};

/// The mock servers of one run. A lane is a set of ports onto them, one for each upstream, which one call
/// uses at a time, so that its requests are known to be its own.
class Upstreams {
 public:
  struct Options {
    RunSetup setup;
    std::uint64_t seed = 0;
    std::size_t lanes = 1;
    bool calls_mixed = false;  ///< several calls use one lane at once
    std::size_t most_exchanges = limits::exchanges_in_run;
    std::string host = "127.0.0.1";
    std::shared_ptr<Authority> authority;  ///< needed if an upstream has `tls`
    std::function<void(const Exchange&)> on_exchange;
    bool keeps_replies = true;  ///< to compare with what the subject prints
    const Reference* reference = nullptr;
    Draws draws;
  };

  /// Listens at once. Throws std::system_error if it cannot.
  Upstreams(const MockSpec& spec, Clock& clock, Network& network, Options options);
  ~Upstreams();

  std::uint16_t port(std::size_t lane, std::size_t upstream) const;
  std::string url(std::size_t lane, std::size_t upstream) const;
  /// The value of {{NAME.url}}, {{NAME.host}}, {{NAME.port}}, {{call}} or {{unique}}.
  std::optional<std::string> value_of(std::size_t lane, int call, std::string_view name) const;

  /// Gives up the connections on which nothing is going on, for the next run on the same ports to adopt.
  OpenConnections take_idle_connections();
  void adopt(OpenConnections idle);

  /// The subject starts now.
  void start();
  /// What it does is kept, but no fault strikes or counts its time until `start`.
  void start_without_faults();
  void begin_call(std::size_t lane, int call);
  /// The program of the call in this lane starts again, and meets no more faults.
  void rerun_call(std::size_t lane);
  /// The program of this call starts again after a crash. With 0 it is that of all calls.
  void restart_call(int call);
  /// A request of this call is delivered to the service again.
  void repeat_call(int call);
  /// The fault, if any, for a request that is about to go to the service. `call_met` says that it has struck.
  const FaultRule* fault_for_call(const std::string& name, int call);
  void call_met(const FaultRule& rule);
  /// What a service asks while none is waiting is in its background.
  void count_waiting_callers(int change);
  /// Gives the name of the [process] that has a connection from a port, for a crash to strike.
  void tell_processes_apart(std::function<std::string(std::uint16_t)> process_with_port);
  /// Who ends the program of a call, or with 0 every one, when a `crash` fault strikes.
  void on_crash(std::function<void(int call, const Crash&)> crash);
  /// The subject's work is over. What comes now is served, but meets no fault and is not kept.
  void stop_recording();
  /// What comes now is kept again, and meets no fault.
  void begin_rerun();
  /// A name of that upstream is looked up. Gives the fault that keeps it from resolving.
  ConnectFault look_up(std::size_t upstream);
  std::size_t faults_met() const;
  /// Whether the call has had as many good replies as with no fault. False without a reference.
  bool had_reference_replies(int call) const;
  /// Without those to optional routes, and without bytes that met no fault.
  std::size_t requests_in(int call) const;
  std::int64_t tokens_in(int call) const;
  /// Where calls are mixed: a request whose `ref` is this, or whose path ends so, belongs to that call.
  void mark_call(int call, std::string ref);

  /// No late commit is still on its way.
  bool settled() const;
  void warn(std::string text);
  /// A write has been passed on to an external server.
  bool wrote_for_real() const;
  /// A client has connected where `ConnectFault::detector` was in force.
  bool connect_detected() const;
  /// The history holds all that it may.
  bool is_full() const;
  /// When a request last came or ended.
  Duration last_activity() const;

  /// What has been seen so far, while the upstreams go on.
  const Run& history() const;
  Observation snapshot(std::vector<Call> calls = {}) const;
  /// Ends the run.
  Observation finish(std::vector<Call> calls);

 private:
  class Servers;
  std::unique_ptr<Servers> servers_;
};

}  // namespace brownout
