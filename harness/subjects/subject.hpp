#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/clocks/run_clock.hpp"
#include "harness/files/run_files.hpp"
#include "harness/intercept/interceptor.hpp"
#include "harness/subjects/subject_spec.hpp"
#include "mocks/upstreams.hpp"

namespace brownout {

/// The subject could not start. Thrown from the event loop, it gives the scenario the verdict `error`.
class SubjectError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something else took the port that was chosen for a service before the service could bind it.
class PortTaken : public SubjectError {
 public:
  using SubjectError::SubjectError;
};

/// A started server needs a port of its own choosing, which that of another run may have.
class FixedPortTaken : public PortTaken {
 public:
  using PortTaken::PortTaken;
};

/// What a subject has around it for one run. All of it outlives the subject.
struct SubjectContext {
  boost::asio::io_context& io;
  RunClock& clock;
  Network& network;
  Upstreams& upstreams;
  const MockSpec& mocks;
  std::uint64_t seed = 0;
  std::shared_ptr<Authority> authority;   ///< if an upstream has `tls`
  std::vector<std::string> search_texts;  ///< the texts that Call::found reports on
  Interceptor* interceptor = nullptr;     ///< if the subject is sealed in, or there is a real server
  bool is_sealed = false;
  RunFiles* files = nullptr;          ///< if there is any program
  std::vector<Duration> call_limits;  ///< the lengths of a call that are judged
  bool skips_time = false;
  bool logs_writes_of_servers = false;
  bool logs_writes_of_subject = false;
  std::function<void(Launch&)> instrument;  ///< has the last word on how the subject's program starts
};

/// How often the program of one call is started again.
inline constexpr int most_restarts = 10;
/// Before that, long enough for what it sent with its last breath to arrive.
inline constexpr Duration pause_before_restart = std::chrono::milliseconds{20};

/// What is tested. It may be destroyed at any moment, and then leaves nothing running.
class Subject {
 public:
  /// Gets the call's outcome, ending, detail, output, found and log. The run adds the times.
  using Done = std::function<void(Call)>;

  virtual ~Subject() = default;

  virtual void start(const std::function<void()>& ready) { ready(); }
  /// Does the job once, through the ports of `lane`. `done` is called later, from the event loop.
  virtual void call(int number, std::size_t lane, Done done) = 0;
  /// The call is out of time. Its `done` must follow without any scenario time being waited for.
  virtual void stop(int number) = 0;
  /// A fault has struck a request of this call, or with 0 of any.
  virtual void crash(int /*number*/, const Crash& /*crash*/) {}
  /// It is between a crash and being ready again.
  virtual bool is_restarting() const { return false; }
  /// Repeats its last poll, to show what a poll makes the service ask. False if there was none.
  virtual bool poll_again(const std::function<void()>& /*done*/) { return false; }
  /// Tells another program where to reach it.
  virtual void introduce_to(ProgramSpec& /*program*/) const {}
};

std::unique_ptr<Subject> command_subject(const CommandSpec& spec, SubjectContext& context);
std::unique_ptr<Subject> service_subject(const ServiceSpec& spec, SubjectContext& context);
std::unique_ptr<Subject> workflow_subject(const WorkflowSpec& spec, SubjectContext& context);

}  // namespace brownout
