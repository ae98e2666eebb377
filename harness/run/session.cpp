#include "harness/run/session.hpp"

#include <algorithm>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "harness/clocks/stall_watch.hpp"
#include "harness/clocks/warp_clock.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/go_subjects.hpp"
#include "harness/subjects/state_folder.hpp"
#include "harness/subjects/tools.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Waited at the end of a run, so that all that is on its way through the memory network arrives.
constexpr Duration last_tick{1};

/// Warp can follow it only in a run that expects one from its start.
struct GoChildStarted : std::exception {};

std::unique_ptr<RunClock> make_clock(ClockKind kind, boost::asio::io_context& io, const Scenario& scenario) {
  if (kind == ClockKind::virtual_time) return virtual_clock(io);
  return kind == ClockKind::warp ? warp_clock(io, involves_go(scenario)) : real_clock(io);
}

std::unique_ptr<Subject> make_subject(const SubjectSpec& spec, SubjectContext& context) {
  if (const auto* command = std::get_if<CommandSpec>(&spec)) return command_subject(*command, context);
  if (const auto* service = std::get_if<ServiceSpec>(&spec)) return service_subject(*service, context);
  return workflow_subject(std::get<WorkflowSpec>(spec), context);
}

Upstreams::Options upstream_options(const Scenario& scenario, std::uint64_t seed,
                                    const Reference* reference) {
  const Lanes lanes = lanes_for(scenario);
  Upstreams::Options options{
      .seed = seed, .lanes = lanes.count, .calls_mixed = lanes.mixed, .reference = reference};
  options.most_exchanges = std::min(options.most_exchanges, limits::exchanges_in_scenario / scenario.repeat);
  // A workflow's calls take their turns in one order.
  options.draws = {
      (lanes.count > 1 || lanes.mixed) && !std::holds_alternative<WorkflowSpec>(scenario.subject),
      scenario.draws_by_request.get()};
  options.authority = authority_for(scenario.mocks, options.host);
  return options;
}

/// A client that was stopped at its time limit did not leave: it was still holding its request.
void mark_still_held(Run& run) {
  for (auto& exchange : run.exchanges) {
    if (exchange.ending != Ending::client_left || exchange.call == 0) continue;
    const Call& call = run.calls.at(exchange.call - 1);
    if (call.stopped() && exchange.end > call.end) exchange.ending = Ending::open;
  }
}

/// Everything that one run is made of, in the order in which it may be taken down.
class RunSession {
 public:
  RunSession(const Scenario& scenario, ClockKind kind, bool insists, std::uint64_t seed,
             const Reference* reference)
      : scenario_(scenario),
        insists_(insists),
        is_real_(kind == ClockKind::real),
        is_virtual_(kind == ClockKind::virtual_time),
        clock_(make_clock(kind, io_, scenario)),
        network_(is_virtual_ ? memory_network(*clock_) : tcp_network(io_)),
        options_(upstream_options(scenario, seed, reference)),
        upstreams_(scenario.mocks, *clock_, *network_, options_),
        context_{io_,
                 *clock_,
                 *network_,
                 upstreams_,
                 scenario.mocks,
                 mix(seed, 4),
                 options_.authority,
                 scenario.expect.output_contains} {
    if (program_of(scenario.subject) || scenario.setup || scenario.observe) prepare_for_programs();
    const auto& unwanted = scenario.expect.output_lacks;
    context_.search_texts.insert(context_.search_texts.end(), unwanted.begin(), unwanted.end());
    for (std::size_t lane = 0; lane < options_.lanes; ++lane) {
      for (std::size_t upstream = 0; upstream < scenario.mocks.upstreams.size(); ++upstream)
        clock_->allow(upstreams_.port(lane, upstream));
    }
  }

  RunRecord play() {
    check_clock();
    // An hour changes a time of day at any precision. A real server would refuse a request from the future.
    if (scenario_.starts_later)
      wait_until(clock_->now() + (is_real_ || scenario_.has_proxy() ? 1s : 1h + 1min + 1s));
    if (scenario_.setup) run_setup(*scenario_.setup, context_, tools_clock());
    upstreams_.start();
    auto subject = make_subject(scenario_.subject, context_);
    upstreams_.on_crash([&](int call, const Crash& crash) { subject->crash(call, crash); });
    bool ready = false;
    subject->start([&] { ready = true; });
    step_until([&] { return ready; });
    Calls calls(scenario_, *subject, context_, options_.reference);
    step_until([&] {
      calls.advance();
      return calls.finished() || upstreams_.witnessed();
    });
    if (!upstreams_.witnessed()) settle(*subject);
    upstreams_.stop_recording();
    const Observed observed = scenario_.observe && !upstreams_.witnessed()
                                  ? run_observe(*scenario_.observe, *subject, context_, tools_clock())
                                  : Observed{};
    RunRecord record{.seen = upstreams_.finish(calls.take()),
                     .witnessed = upstreams_.witnessed(),
                     .allowance = clock_->allowance()};
    record.seen.run.duration = std::chrono::floor<std::chrono::microseconds>(record.seen.run.duration);
    record.seen.run.observed = observed.text;
    record.seen.run.observe_error = observed.error;
    record.seen.run.stalled = stalls_.stalled();
    record.seen.run.concurrency = std::min(scenario_.load.concurrency, scenario_.load.calls);
    if (!std::holds_alternative<ServiceSpec>(scenario_.subject)) mark_still_held(record.seen.run);
    if (interceptor_) record.hosts_reached = interceptor_->reached();
    subject.reset();
    check_clock();
    if (const auto doubt = clock_->doubt()) {
      record.clock_note = doubt->reason;
      record.warp_was_wrong = doubt->invalidates_run;
      record.seen.run.mistimed = record.seen.run.mistimed || doubt->invalidates_run;
    }
    return record;
  }

 private:
  void prepare_for_programs() {
    context_.state = state_.emplace().path();
    context_.relies_on_state = scenario_.restarts() || scenario_.observe || scenario_.is_parallel();
    for (const auto& limit : {scenario_.expect.within, scenario_.time_limit}) {
      if (limit) context_.call_limits.push_back(*limit);
    }
    if (scenario_.mocks.intercepts()) begin_intercepting();
  }

  void begin_intercepting() {
    Interceptor::Rules rules{.allowed = scenario_.mocks.allow_hosts,
                             .warn = [this](std::string text) { upstreams_.warn(std::move(text)); }};
    for (const auto& upstream : scenario_.mocks.upstreams) rules.taken.push_back(upstream.hosts);
    context_.interceptor = &interceptor_.emplace(io_, std::move(rules));
  }

  template <class Done>
  void step_until(Done done) {
    stalls_.restart();
    while (!done()) {
      stop_if_interrupted();
      clock_->step();
      if (!is_virtual_) stalls_.stepped();
      check_clock();
    }
  }

  void wait_until(Duration moment, const std::function<bool()>& ends_early = nullptr) {
    bool rung = false;
    Alarm alarm(*clock_);
    alarm.set(moment, [&] { rung = true; });
    step_until([&] { return rung || (ends_early && ends_early()); });
  }

  void check_clock() const {
    const auto doubt = clock_->doubt();
    if (doubt && doubt->needs_supervisor && !upstreams_.wrote_for_real()) throw GoChildStarted();
    // The run would be made again in real time, and its real writes with it.
    if (doubt && (insists_ || (doubt->invalidates_run && !upstreams_.wrote_for_real())))
      throw WarpRefused(doubt->reason);
  }

  /// The virtual clock would rush past a process, and its upstreams are not on any socket.
  RunClock& tools_clock() {
    if (is_virtual_ && !real_) real_ = real_clock(io_);
    return real_ ? *real_ : *clock_;
  }

  /// Waits for quiet, though not for ever on a service that polls, and then for late commits to land. A
  /// service that is started again gets that time afresh.
  void settle(const Subject& subject) {
    Duration since = clock_->now();
    const Duration quiet = scenario_.load.settle;
    const auto quiet_at = [&] {
      return std::min(std::max(since, upstreams_.last_activity()), since + 30 * quiet) + quiet;
    };
    do {
      wait_until(quiet_at() + last_tick, [&] { return subject.is_restarting(); });
      if (!subject.is_restarting()) continue;
      step_until([&] { return !subject.is_restarting(); });
      since = clock_->now();
    } while (clock_->now() < quiet_at());
    step_until([&] { return upstreams_.settled(); });
  }

  const Scenario& scenario_;
  bool insists_;
  bool is_real_;
  bool is_virtual_;
  StallWatch stalls_;
  std::optional<StateFolder> state_;
  boost::asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_ = make_work_guard(io_);
  std::unique_ptr<RunClock> clock_;
  std::unique_ptr<RunClock> real_;
  std::unique_ptr<Network> network_;
  Upstreams::Options options_;
  Upstreams upstreams_;
  std::optional<Interceptor> interceptor_;
  SubjectContext context_;
};

}  // namespace

RunRecord run_on_clock(const Scenario& scenario, ClockKind kind, bool insists, std::uint64_t seed,
                       const Reference* reference) {
  RunRecord record;
  try {
    record = RunSession(scenario, kind, insists, seed, reference).play();
  } catch (const GoChildStarted&) {
    note_go_child(scenario);
    record = RunSession(scenario, kind, insists, seed, reference).play();
  }
  record.clock = record.clock_note.empty() ? kind : ClockKind::real;
  return record;
}

std::shared_ptr<Authority> authority_for(const MockSpec& mocks, const std::string& host) {
  if (std::ranges::none_of(mocks.upstreams, &UpstreamSpec::may_use_tls)) return nullptr;
  auto authority = std::make_shared<Authority>(host);
  for (const auto& upstream : mocks.upstreams) {
    if (!upstream.hosts.empty()) authority->vouch_for_any_name(upstream.hosts);
  }
  return authority;
}

}  // namespace brownout
