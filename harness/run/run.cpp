#include "harness/run/run.hpp"

#include <algorithm>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "harness/clocks/warp_clock.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/run/tool.hpp"
#include "harness/subjects/launcher.hpp"
#include "mocks/spelling.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Waited at the end of a run, so that all that is on its way through the memory network arrives.
constexpr Duration last_tick{1};

/// Warp gave up, and the run cannot go on as it is.
struct WarpRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::unique_ptr<RunClock> make_clock(ClockKind kind, boost::asio::io_context& io) {
  if (kind == ClockKind::virtual_time) return virtual_clock(io);
  return kind == ClockKind::warp ? warp_clock(io) : real_clock(io);
}

std::unique_ptr<Subject> make_subject(const SubjectSpec& spec, Stage& stage) {
  if (const auto* command = std::get_if<CommandSpec>(&spec)) return command_subject(*command, stage);
  if (const auto* service = std::get_if<ServiceSpec>(&spec)) return service_subject(*service, stage);
  return workflow_subject(std::get<WorkflowSpec>(spec), stage);
}

Upstreams::Options upstream_options(const Scenario& scenario, std::uint64_t seed) {
  const Lanes lanes = lanes_for(scenario);
  Upstreams::Options options{.seed = seed, .lanes = lanes.count, .calls_mixed = lanes.mixed};
  options.most_exchanges = std::min(options.most_exchanges, limits::exchanges_in_scenario / scenario.repeat);
  options.authority = authority_for(scenario.mocks, options.host);
  return options;
}

/// A client that was stopped at its time limit did not leave: it was still holding its request.
void mark_still_held(Run& run) {
  for (auto& exchange : run.exchanges) {
    if (exchange.ending != Ending::client_left || exchange.call == 0) continue;
    const Call& call = run.calls.at(exchange.call - 1);
    const bool stopped = call.ending == CallEnding::time_limit || call.ending == CallEnding::real_time_limit;
    if (stopped && exchange.end > call.end) exchange.ending = Ending::open;
  }
}

/// Everything that one run is made of, in the order in which it may be taken down.
class Performance {
 public:
  Performance(const Scenario& scenario, ClockKind kind, bool insists, std::uint64_t seed)
      : scenario_(scenario),
        insists_(insists),
        is_virtual_(kind == ClockKind::virtual_time),
        clock_(make_clock(kind, io_)),
        network_(is_virtual_ ? memory_network(*clock_) : tcp_network(io_)),
        options_(upstream_options(scenario, seed)),
        upstreams_(scenario.mocks, *clock_, *network_, options_),
        stage_{io_,
               *clock_,
               *network_,
               upstreams_,
               scenario.mocks,
               mix(seed, 4),
               options_.authority,
               scenario.expect.output_contains} {
    const auto& unwanted = scenario.expect.output_lacks;
    stage_.sought.insert(stage_.sought.end(), unwanted.begin(), unwanted.end());
    for (std::size_t lane = 0; lane < options_.lanes; ++lane) {
      for (std::size_t upstream = 0; upstream < scenario.mocks.upstreams.size(); ++upstream)
        clock_->allow(upstreams_.port(lane, upstream));
    }
  }

  RunRecord play() {
    check_clock();
    if (scenario_.setup) set_up();
    upstreams_.start();
    auto subject = make_subject(scenario_.subject, stage_);
    bool ready = false;
    subject->start([&] { ready = true; });
    step_until([&] { return ready; });
    Calls calls(scenario_, *subject, stage_);
    step_until([&] {
      calls.advance();
      return calls.finished();
    });
    settle();
    RunRecord record{.seen = upstreams_.finish(calls.take()), .allowance = clock_->allowance()};
    record.seen.run.duration = std::chrono::floor<std::chrono::microseconds>(record.seen.run.duration);
    record.seen.run.concurrency = std::min(scenario_.load.concurrency, scenario_.load.calls);
    if (!std::holds_alternative<ServiceSpec>(scenario_.subject)) mark_still_held(record.seen.run);
    subject.reset();
    check_clock();
    if (const auto doubt = clock_->doubt()) record.clock_note = doubt->reason;
    return record;
  }

 private:
  template <class Done>
  void step_until(Done done) {
    while (!done()) {
      stop_if_interrupted();
      clock_->step();
      check_clock();
    }
  }

  void check_clock() const {
    const auto doubt = clock_->doubt();
    if (doubt && (insists_ || doubt->spoils_run)) throw WarpRefused(doubt->reason);
  }

  void set_up() {
    constexpr Duration limit = 2min;
    // The virtual clock would rush past a process, and its upstreams are not on any socket.
    const auto real = is_virtual_ ? real_clock(io_) : nullptr;
    const auto [exit, output] =
        run_tool(io_, real ? *real : *clock_, Launcher(stage_).launch(*scenario_.setup, 0, 0), limit);
    if (exit && exit->clean()) return;
    const auto said = trimmed(output);
    throw SubjectError(fmt::format("`setup` failed ({}){}{}",
                                   exit ? exit->describe() : "it took more than two minutes",
                                   said.empty() ? "" : ". Its output:\n", said));
  }

  /// Waits for quiet, though not for ever on a service that polls, and then for late commits to land.
  void settle() {
    const Duration calls_over = clock_->now();
    const Duration quiet = scenario_.load.settle;
    const auto quiet_at = [&] {
      return std::min(std::max(calls_over, upstreams_.last_activity()), calls_over + 30 * quiet) + quiet;
    };
    do {
      bool rung = false;
      Alarm alarm(*clock_);
      alarm.set(quiet_at() + last_tick, [&] { rung = true; });
      step_until([&] { return rung; });
    } while (clock_->now() < quiet_at());
    step_until([&] { return upstreams_.settled(); });
  }

  const Scenario& scenario_;
  bool insists_;
  bool is_virtual_;
  boost::asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_ = make_work_guard(io_);
  std::unique_ptr<RunClock> clock_;
  std::unique_ptr<Network> network_;
  Upstreams::Options options_;
  Upstreams upstreams_;
  Stage stage_;
};

RunRecord perform(const Scenario& scenario, ClockKind kind, bool insists, std::uint64_t seed) {
  RunRecord record = Performance(scenario, kind, insists, seed).play();
  record.clock = record.clock_note.empty() ? kind : ClockKind::real;
  return record;
}

RunRecord on_best_clock(const Scenario& scenario, ClockKind asked, std::uint64_t seed) {
  const bool automatic = asked == ClockKind::automatic;
  if (asked == ClockKind::real) return perform(scenario, asked, false, seed);
  std::string obstacle;
  if (std::holds_alternative<WorkflowSpec>(scenario.subject)) {
    const auto proxied = [](const UpstreamSpec& upstream) { return upstream.proxy.has_value(); };
    if (asked == ClockKind::warp)
      throw SubjectError("the warp clock is for processes, and this subject is a workflow. Use --clock auto");
    if (std::ranges::none_of(scenario.mocks.upstreams, proxied))
      return perform(scenario, ClockKind::virtual_time, false, seed);
    obstacle = "the real server behind `proxy` lives in real time";
  } else if (asked == ClockKind::virtual_time) {
    throw SubjectError("the virtual clock is for workflows, and this subject is a process. Use --clock auto");
  } else {
    try {
      return perform(scenario, ClockKind::warp, !automatic, seed);
    } catch (const WarpRefused& refusal) {
      obstacle = refusal.what();
    }
  }
  if (!automatic)
    throw SubjectError(fmt::format("the {} clock cannot be used: {}", name_of(asked), obstacle));
  RunRecord record = perform(scenario, ClockKind::real, false, seed);
  record.clock_note = obstacle;
  return record;
}

}  // namespace

std::shared_ptr<Authority> authority_for(const MockSpec& mocks, const std::string& host) {
  return std::ranges::any_of(mocks.upstreams, &UpstreamSpec::tls) ? std::make_shared<Authority>(host)
                                                                  : nullptr;
}

std::uint64_t seed_of_run(const Scenario& scenario, std::uint64_t seed, int index) {
  return mix(mix(seed, digest(scenario.name)), index);
}

RunRecord run_once(const Scenario& scenario, ClockKind clock, std::uint64_t seed, int index) {
  const auto began = std::chrono::steady_clock::now();
  RunRecord record;
  try {
    record = on_best_clock(scenario, clock, seed_of_run(scenario, seed, index));
  } catch (const SubjectError& error) {
    record.error = error.what();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    record.error = fmt::format("brownout failed: {}", no_memory ? "out of memory" : error.what());
    record.own_failure = true;
  }
  record.wall = std::chrono::steady_clock::now() - began;
  return record;
}

}  // namespace brownout
