#include "harness/lab/session.hpp"

#include <algorithm>
#include <list>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "core/identity/chatter.hpp"
#include "harness/clocks/stall_watch.hpp"
#include "harness/clocks/warp_clock.hpp"
#include "harness/frames/stack_probe.hpp"
#include "harness/lab/calls.hpp"
#include "harness/lab/go_subjects.hpp"
#include "harness/lab/quiet_watch.hpp"
#include "harness/lab/reruns.hpp"
#include "harness/lab/run_ending.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/subjects/started_server.hpp"
#include "harness/subjects/tools.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Waited at the end of a run, so that all that is on its way through the memory network arrives.
constexpr Duration last_tick{1};

/// Warp can follow it only in a run that expects one from its start.
struct GoChildStarted : std::exception {};

std::unique_ptr<RunClock> make_clock(const World& world, const SessionOptions& options,
                                     boost::asio::io_context& io, const RunFiles* files) {
  if (options.clock != ClockKind::warp)
    return options.clock == ClockKind::real ? real_clock(io) : virtual_clock(io);
  // Many servers are Go programs behind a shell, or run as a user of their own.
  return options.servers_share_clock ? warp_clock(io, true, files->scratch())
                                     : warp_clock(io, involves_go(world));
}

std::unique_ptr<Subject> make_subject(const SubjectSpec& spec, SubjectContext& context) {
  if (const auto* command = std::get_if<CommandSpec>(&spec)) return command_subject(*command, context);
  if (const auto* service = std::get_if<ServiceSpec>(&spec)) return service_subject(*service, context);
  return workflow_subject(std::get<WorkflowSpec>(spec), context);
}

Upstreams::Options upstream_options(const World& world, const Plan& plan, const SessionOptions& session,
                                    StackProbe* probe) {
  const Lanes lanes = lanes_for(world, plan.load);
  Upstreams::Options options{.setup = {.faults = plan.faults,
                                       .added_latency = plan.added_latency,
                                       .closes_idle_connections = plan.closes_idle_connections,
                                       .started_ports = ports_for(world.servers, world.mocks),
                                       .started_share_clock = session.servers_share_clock,
                                       .hashes_replies = plan.is_studied && world.is_searched,
                                       .on_real_write = session.on_real_write},
                             .seed = plan.seed_of_run(),
                             .lanes = lanes.count,
                             .calls_mixed = lanes.mixed,
                             .reference = session.reference};
  const auto comes_twice_at_once = [](const FaultRule& rule) {
    return rule.fault->on_call().value_or(CallFault{}).is_concurrent;
  };
  // So that both copies are in the middle of their work together.
  if (std::ranges::any_of(plan.faults, comes_twice_at_once)) options.setup.added_latency += 100ms;
  if (probe) options.setup.holds_request = std::bind_front(&StackProbe::holds_request, probe);
  options.most_exchanges = std::min(options.most_exchanges, limits::exchanges_in_scenario / plan.runs);
  // A workflow's calls take their turns in one order.
  options.draws = {(lanes.count > 1 || lanes.mixed) && !world.is_workflow(), plan.draws_by_request.get()};
  options.authority = authority_for(world.mocks, options.host);
  return options;
}

/// Everything that one run is made of, in the order in which it may be taken down.
class RunSession {
 public:
  RunSession(const World& world, const Plan& plan, const SessionOptions& session)
      : world_(world),
        plan_(plan),
        session_(session),
        files_(world.has_programs() || plan.keeps_files ? std::make_shared<RunFiles>(!world.shares_files)
                                                        : nullptr),
        clock_(make_clock(world, session, io_, files_.get())),
        network_(is_virtual() ? memory_network(*clock_) : tcp_network(io_)),
        probe_(make_probe()),
        options_(upstream_options(world, plan, session, probe_.get())),
        upstreams_(world.mocks, *clock_, *network_, options_),
        context_{.io = io_,
                 .clock = *clock_,
                 .network = *network_,
                 .upstreams = upstreams_,
                 .mocks = world.mocks,
                 .seed = mix(options_.seed, 4),
                 .authority = options_.authority,
                 .search_texts = plan.search_texts,
                 .is_sealed = world.is_sealed(),
                 .files = files_.get(),
                 .skips_time = !meets_real_time(),
                 .logs_writes_of_servers = true,
                 .logs_writes_of_subject = plan.is_studied} {
    if (probe_) context_.instrument = std::bind_front(&StackProbe::instrument, probe_.get());
    for (const auto& limit : {plan.within, plan.time_limit}) {
      if (limit) context_.call_limits.push_back(*limit);
    }
    if (world.has_programs() && (world.is_sealed() || world.has_real_server())) begin_intercepting();
    for (std::size_t lane = 0; lane < options_.lanes; ++lane) {
      for (std::size_t upstream = 0; upstream < world.mocks.upstreams.size(); ++upstream)
        clock_->allow(upstreams_.port(lane, upstream));
    }
  }

  Trace play() {
    prepare_world();
    if (options_.reference && !plan_.time_limit)
      clock_->expect_work_up_to(5s + 20 * options_.reference->wall);
    // Workers take their time to start, and ask much meanwhile.
    world_.has_processes() ? upstreams_.start_without_faults() : upstreams_.start();
    auto subject = make_subject(world_.subject, context_);
    upstreams_.on_crash([&](int call, const Crash& crash) { subject->crash(call, crash); });
    bool ready = false;
    subject->start([&] { ready = true; });
    step_until([&] { return ready; });
    if (world_.has_processes()) upstreams_.start();

    Aftermath after = make_calls(*subject, plan_, false, 0);
    Trace trace{.clock = session_.clock,
                .connect_detected = upstreams_.connect_detected(),
                .allowance = clock_->allowance(),
                .files = plan_.keeps_files ? files_ : nullptr};
    const auto [stalled, cpu_wait] = std::pair(stalls_.stalled(), clock_->cpu_wait());
    trace.seen = finish(*subject, after);
    trace.wrote_for_real = upstreams_.wrote_for_real();
    if (interceptor_) trace.hosts_reached = interceptor_->reached();
    if (probe_) trace.stacks = probe_->stacks();
    Run& run = trace.seen.run;
    // A probe's stacks are known by the ids of their exchanges.
    if (!probe_) drop_chatter(run, after.chatter);
    if (world_.is_service()) cut_idle_end(run, plan_.load.settle);
    run.duration = std::chrono::floor<std::chrono::microseconds>(run.duration);
    run.observed = std::move(after.observed.text);
    run.observe_error = std::move(after.observed.error);
    run.left = std::move(after.left);
    run.stalled = stalled;
    run.cpu_wait = cpu_wait;
    run.concurrency = std::min(plan_.load.concurrency, plan_.load.calls);
    if (!world_.is_service()) mark_still_held(run);

    // The clock learns of some programs only as they end.
    subject.reset();
    servers_.clear();
    check_clock();
    if (const auto doubt = clock_->doubt()) {
      trace.clock = ClockKind::real;
      trace.clock_note = doubt->reason;
      trace.warp_was_wrong = doubt->invalidates_run;
      trace.seen.run.mistimed = trace.seen.run.mistimed || doubt->invalidates_run;
    }
    return trace;
  }

 private:
  struct Aftermath {
    std::vector<Call> calls;
    LeftFiles left;
    Observed observed;
    std::vector<Beat> chatter;
  };

  bool is_virtual() const { return session_.clock == ClockKind::virtual_time; }
  bool meets_real_time() const {
    return session_.clock == ClockKind::real || world_.has_external_server() ||
           (world_.has_real_server() && !session_.servers_share_clock);
  }

  std::unique_ptr<StackProbe> make_probe() {
    if (!plan_.seeks_stack) return nullptr;
    return std::make_unique<StackProbe>(
        StackProbe::Options{.clock = *clock_,
                            .folder = files_->scratch() / "frames",
                            .history = [this]() -> const Run& { return upstreams_.history(); },
                            .is_wanted = plan_.seeks_stack,
                            .may_end_subject = world_.leaves_nothing()});
  }

  /// A run that is a probe has found what it is for.
  bool has_its_answer() const { return upstreams_.connect_detected() || (probe_ && probe_->is_done()); }

  void begin_intercepting() {
    const MockSpec& mocks = world_.mocks;
    Interceptor::Rules rules{.allowed = world_.is_sealed() ? mocks.allow_hosts : std::vector<std::string>{},
                             .warn = [this](std::string text) { upstreams_.warn(std::move(text)); }};
    rules.on_look_up = [this](std::size_t upstream) { return upstreams_.look_up(upstream); };
    if (world_.is_searched)
      rules.advice =
          "Give it a mock with --intercept or the `host` of an upstream, or let it through with --allow-host";
    for (std::size_t i = 0; i < mocks.upstreams.size(); ++i) {
      rules.taken.push_back(mocks.upstreams[i].hosts);
      if (mocks.upstreams[i].is_real()) rules.servers[i] = options_.setup.server_of(mocks, i);
    }
    context_.interceptor = &interceptor_.emplace(io_, std::move(rules));
  }

  /// An hour changes it at any precision. But a server in real time would refuse a request from the future,
  /// and its own time moves on only if we really wait: a whole second, since it may round to the nearest.
  void let_time_of_day_change() {
    if (meets_real_time() && session_.clock == ClockKind::warp) std::this_thread::sleep_for(1s);
    wait_until(clock_->now() + (meets_real_time() ? 1s : 1h + 1min + 1s));
  }

  void prepare_world() {
    check_clock();
    if (plan_.starts_later) let_time_of_day_change();
    if (world_.setup) run_setup(*world_.setup, context_, tools_clock());
    if (files_ && !world_.shares_files)
      std::ranges::for_each(files_->take_view(world_.private_folders), session_.note);
    for (const ServerSpec& server : world_.servers) {
      servers_.emplace_back(server, options_.setup.started_ports.at(server.upstream), context_,
                            session_.servers_share_clock);
      // Only of a database is it known when it owes nothing.
      if (world_.mocks.upstreams[server.upstream].proxy) clock_->await_server(1);
    }
    step_until([&] { return std::ranges::all_of(servers_, &StartedServer::is_ready); });
  }

  Aftermath make_calls(Subject& subject, const Plan& plan, bool is_rerun, int earlier) {
    const auto [began, skipped] = std::pair(clock_->now(), clock_->skipped());
    Calls calls(plan, lanes_for(world_, plan.load), subject, context_,
                is_rerun ? nullptr : options_.reference, earlier);
    step_until([&] {
      calls.advance();
      return calls.finished() || has_its_answer();
    });
    Aftermath after{calls.take()};
    if (!has_its_answer() && !calls.is_over_budget()) after.chatter = settle(subject, after.calls, is_rerun);
    upstreams_.stop_recording();
    if (session_.clock == ClockKind::warp && !clock_->doubt()) {
      if (auto why = why_mostly_real(clock_->now() - began, clock_->skipped() - skipped, clock_->held()))
        upstreams_.warn(std::move(*why));
    }
    if (has_its_answer() || probe_) return after;
    if (files_) after.left = files_->left();
    add_long_outputs(after.calls, after.left);
    if (world_.observe) after.observed = run_observe(*world_.observe, subject, context_, tools_clock());
    return after;
  }

  /// With a rerun, if the plan asks for one and the calls give cause. Nothing else of that gets into the run.
  Observation finish(Subject& subject, Aftermath& after) {
    const bool may_heal = plan_.reruns == Reruns::after_trouble && !plan_.faults.empty() &&
                          may_be_followed(after.calls, world_.is_service());
    const auto leftovers = may_heal && !world_.is_service() ? leftovers_of(upstreams_.history(), after.calls,
                                                                           after.left, options_.reference)
                                                            : std::nullopt;
    if (!leftovers && plan_.reruns != Reruns::always && !(may_heal && world_.is_service()))
      return upstreams_.finish(std::move(after.calls));
    Observation seen = upstreams_.snapshot(std::move(after.calls));
    const auto make = [&] { return rerun(subject, seen.run); };
    seen.run.rerun = leftovers ? session_.rerun_for(*leftovers, make) : std::make_shared<Rerun>(make());
    Observation at_end = upstreams_.finish({});
    complete_open_exchanges(seen.run, at_end.run);
    seen.secrets = std::move(at_end.secrets);
    return seen;
  }

  Rerun rerun(Subject& subject, const Run& run) {
    Plan plan = plan_;
    plan.load = {.settle = plan_.load.settle};
    plan.budget = {};
    // A command is the same again, and a service gets a new call.
    int earlier = static_cast<int>(run.calls.size()) - 1;
    Aftermath after;
    for (const Duration pause : pauses_before_reruns(world_.is_service(), meets_real_time())) {
      wait_until(clock_->now() + pause);
      upstreams_.begin_rerun();
      after = make_calls(subject, plan, true, world_.is_service() ? ++earlier : earlier);
      if (after.calls[0].outcome == Outcome::success || after.calls[0].stopped()) break;
    }
    const Run& whole = upstreams_.history();
    const auto is_new_write = [](const Exchange& one) { return one.was_applied() && !one.replayed; };
    return {std::move(after.calls[0]),
            std::move(after.left),
            std::move(after.observed.text),
            live_effects_in(whole),
            std::ranges::any_of(std::span(whole.exchanges).subspan(run.exchanges.size()), is_new_write),
            last_refusal_after(run.exchanges.size(), whole)};
  }

  template <class Done>
  void step_until(Done done) {
    stalls_.restart();
    while (!done()) {
      stop_if_interrupted();
      clock_->step();
      if (!is_virtual()) stalls_.stepped();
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
    const bool starts_again =
        doubt && (doubt->invalidates_run || session_.servers_share_clock) && !upstreams_.wrote_for_real();
    if (starts_again || (doubt && session_.warp_required)) throw WarpRefused(doubt->reason);
  }

  /// The virtual clock would rush past a process, and its upstreams are not on any socket.
  RunClock& tools_clock() {
    if (is_virtual() && !real_) real_ = real_clock(io_);
    return real_ ? *real_ : *clock_;
  }

  /// Waits until the work is over, and then for late commits to land. Gives the chatter.
  std::vector<Beat> settle(Subject& subject, const std::vector<Call>& calls, bool is_rerun) {
    QuietWatch watch(world_, plan_, options_.reference, calls, *clock_, is_rerun);
    std::optional<Duration> next = clock_->now();
    do {
      wait_until(*next + last_tick, [&] { return subject.is_restarting() || has_its_answer(); });
      if (subject.is_restarting()) {
        step_until([&] { return !subject.is_restarting(); });
        watch.begin_anew();
      }
    } while (!has_its_answer() && (next = watch.look(upstreams_.history())));
    std::vector<Beat> chatter = watch.chatter();
    if (!options_.reference && !is_rerun && world_.has_store()) add_beats(chatter, asked_for_a_poll(subject));
    step_until([&] { return upstreams_.settled(); });
    return chatter;
  }

  /// How often the service reads its database for our own polls is no more its work than its chatter is.
  std::vector<Beat> asked_for_a_poll(Subject& subject) {
    const std::size_t earlier = upstreams_.history().exchanges.size();
    const auto is_done = std::make_shared<bool>(false);
    if (subject.poll_again([is_done] { *is_done = true; })) {
      wait_until(clock_->now() + 1s, [&] { return *is_done; });
      wait_until(clock_->now() + 20ms);
    }
    return reads_among(std::span(upstreams_.history().exchanges).subspan(earlier));
  }

  const World& world_;
  const Plan& plan_;
  const SessionOptions& session_;
  StallWatch stalls_;
  std::shared_ptr<RunFiles> files_;
  boost::asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_ = make_work_guard(io_);
  std::unique_ptr<RunClock> clock_;
  std::unique_ptr<RunClock> real_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<StackProbe> probe_;
  Upstreams::Options options_;
  Upstreams upstreams_;
  std::optional<Interceptor> interceptor_;
  SubjectContext context_;
  std::list<StartedServer> servers_;
};

}  // namespace

Trace run_session(const World& world, const Plan& plan, const SessionOptions& options) {
  try {
    return RunSession(world, plan, options).play();
  } catch (const GoChildStarted&) {
    note_go_child(world);
    return RunSession(world, plan, options).play();
  }
}

std::shared_ptr<Authority> authority_for(const MockSpec& mocks, const std::string& host) {
  if (std::ranges::none_of(mocks.upstreams, &UpstreamSpec::may_use_tls)) return nullptr;
  auto authority = std::make_shared<Authority>(host);
  for (const auto& upstream : mocks.upstreams) {
    if (!upstream.hosts.empty()) authority->vouch_for_any_name(upstream.hosts);
    if (upstream.proxy && upstream.proxy->tls) authority->vouch_for_any_name({upstream.proxy->address.host});
  }
  return authority;
}

}  // namespace brownout
