#include "harness/lab/lab.hpp"

#include <condition_variable>
#include <thread>

#include <fmt/format.h>

#include "harness/intercept/system_names.hpp"
#include "harness/lab/reference_runs.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/subjects/subject.hpp"

namespace brownout {
namespace {

bool is_on_loopback(const Address& server) {
  const auto addresses = real_addresses_of(server.host);
  return !addresses.empty() && std::ranges::all_of(addresses, &IpAddress::is_loopback);
}

/// Whether two runs of it could meet in a port, a file or a database, whatever they send to an HTTP server.
bool has_shared_state(const World& world) {
  const auto has = [&](auto holds) { return std::ranges::any_of(world.mocks.upstreams, holds); };
  if (world.has_fixed_port() || (world.shares_files && world.has_programs()) ||
      has([](const UpstreamSpec& one) { return one.is_started && one.server().port != 0; }))
    return true;
  if (const ServiceSpec* service = world.service(); service && service->parallel) return !*service->parallel;
  if (world.setup || has([](const UpstreamSpec& one) { return one.is_external() && one.tcp_server; }))
    return true;
  // These may have a database that no upstream stands for, unless the world starts its own.
  return (world.is_service() || world.observe) && world.servers.empty();
}

}  // namespace

void Lab::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(notes_, text) == 0) announce_(notes_.emplace_back(text));
}

std::vector<std::string> Lab::notes() const {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

void Lab::allow_real_write(const WorldPointer& world, std::size_t upstream, const Exchange& exchange) {
  const UpstreamSpec& own = world->mocks.upstreams[upstream];
  const std::string server = authority_of(own.server());
  if (!world->allows_remote_writes && !is_on_loopback(own.server())) {
    throw SubjectError(
        fmt::format("a write ({}) was held back, since {} is not on loopback and each of the many runs would "
                    "repeat it. If that "
                    "is a test system, add --real-writes. Or let brownout start a server of its own, with "
                    "--start or `start`",
                    exchange.method, server));
  }
  with_facts(world, [](WorldFacts& facts) { facts.writes_for_real = true; });
  note(fmt::format(
      "real writes go to {}, and stay there. With --start or `start`, each run gets a fresh server", server));
}

std::shared_ptr<const Rerun> Lab::rerun_for(const WorldPointer& world, std::uint64_t leftovers,
                                            const std::function<Rerun()>& make) {
  constexpr std::size_t most_bytes = 256 << 20;
  if (auto known = with_facts(world, [&](WorldFacts& facts) { return facts.reruns[leftovers]; }))
    return known;
  auto rerun = std::make_shared<const Rerun>(make());
  std::size_t bytes = rerun->call.output.size() + rerun->call.printed.view().size();
  for (const LeftFile& file : rerun->left.files)
    bytes += sizeof file + file.path.size() + file.bytes().size();
  with_facts(world, [&](WorldFacts& facts) {
    bytes_of_reruns_ += bytes;
    if (bytes_of_reruns_ <= most_bytes) facts.reruns[leftovers] = rerun;
  });
  return rerun;
}

std::optional<Trace> Lab::under_warp(const World& world, const Plan& plan, SessionOptions options,
                                     ClockObstacles& obstacles) {
  options.clock = ClockKind::warp;
  options.servers_share_clock = !world.servers.empty() && obstacles.of_servers.empty();
  options.warp_required = plan.clock == ClockKind::warp;
  try {
    Trace trace = run_session(world, plan, options);
    obstacles.of_subject = trace.clock_note;
    if (!obstacles.of_servers.empty() && obstacles.of_subject.empty())
      note("the started servers keep real time, since " + obstacles.of_servers);
    return trace;
  } catch (const WarpRefused& refusal) {
    // If it was a server's doing, time can still be skipped for the subject.
    (options.servers_share_clock ? obstacles.of_servers : obstacles.of_subject) = refusal.what();
  }
  return obstacles.of_subject.empty() ? under_warp(world, plan, options, obstacles) : std::nullopt;
}

Trace Lab::on_best_clock(const WorldPointer& world, const Plan& plan, SessionOptions options) {
  if (plan.clock == ClockKind::real) return run_session(*world, plan, options);
  if (plan.clock == ClockKind::warp && world->is_workflow())
    throw SubjectError("the warp clock is for processes, and this subject is a workflow. Use --clock auto");
  if (plan.clock == ClockKind::virtual_time && !world->is_workflow())
    throw SubjectError("the virtual clock is for workflows, and this subject is a process. Use --clock auto");
  if (world->is_workflow() && !world->has_real_server()) {
    options.clock = ClockKind::virtual_time;
    return run_session(*world, plan, options);
  }

  // What stands in the way with no fault does so in every run.
  const std::string name = plan.faults.empty() ? "" : plan.name;
  ClockObstacles obstacles = with_facts(
      world, [&](WorldFacts& facts) { return facts.obstacles[facts.obstacles.contains(name) ? name : ""]; });
  if (world->is_workflow()) obstacles.of_subject = "the real server behind `proxy` lives in real time";
  auto trace = obstacles.of_subject.empty() ? under_warp(*world, plan, options, obstacles) : std::nullopt;
  if (!obstacles.of_subject.empty() || !obstacles.of_servers.empty())
    with_facts(world, [&](WorldFacts& facts) { facts.obstacles[name] = obstacles; });
  if (trace) return std::move(*trace);
  if (plan.clock != ClockKind::automatic)
    throw SubjectError(
        fmt::format("the {} clock cannot be used: {}", name_of(plan.clock), obstacles.of_subject));
  trace = run_session(*world, plan, options);
  trace->clock_note = obstacles.of_subject;
  return std::move(*trace);
}

Trace Lab::on_free_ports(const WorldPointer& world, const Plan& plan, const SessionOptions& options) {
  constexpr int most_tries = 4;
  const auto is_alone = [&] {
    return plan.wants_quiet ||
           with_facts(world, [](WorldFacts& facts) { return facts.servers_share_a_port; });
  };
  for (int tries = 1;; ++tries) {
    try {
      const auto turn = run_turns_.take(is_alone);
      stop_if_interrupted();
      return on_best_clock(world, plan, options);
    } catch (const FixedPortTaken&) {
      with_facts(world, [](WorldFacts& facts) { facts.servers_share_a_port = true; });
      if (tries == most_tries) throw;
    } catch (const PortTaken&) {
      if (tries == most_tries) throw;
    }
  }
}

Trace Lab::run(const WorldPointer& world, const Plan& plan, const Reference* reference) {
  constexpr int most_tries = 3;
  const auto began = std::chrono::steady_clock::now();
  const SessionOptions options{
      .reference = reference,
      .note = [this](const std::string& text) { note(text); },
      .on_real_write = [&](std::size_t upstream,
                           const Exchange& exchange) { allow_real_write(world, upstream, exchange); },
      .rerun_for = [&](std::uint64_t leftovers,
                       const auto& make) { return rerun_for(world, leftovers, make); }};
  Trace trace;
  try {
    for (int tries = 0; tries < most_tries; ++tries) {
      trace = on_free_ports(world, plan, options);
      if (!trace.seen.run.stalled || trace.wrote_for_real) break;
    }
    if (plan.faults.empty())
      with_facts(world,
                 [](WorldFacts& facts) { facts.writes_for_real = facts.writes_for_real.value_or(false); });
  } catch (const SubjectError& error) {
    trace.error = error.what();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    trace.error = fmt::format("brownout failed: {}", no_memory ? "out of memory" : error.what());
    trace.own_failure = true;
  }
  trace.wall = std::chrono::steady_clock::now() - began;
  return trace;
}

std::shared_ptr<ReferenceRuns> Lab::references_for(const WorldPointer& world, const Plan& plan) {
  return with_facts(world, [&](WorldFacts& facts) {
    auto references = facts.references[plan.load.calls].lock();
    if (!references)
      facts.references[plan.load.calls] = references = std::make_shared<ReferenceRuns>(*this, world, plan);
    return references;
  });
}

bool Lab::runs_alone(const WorldPointer& world) {
  const auto is_external_http = [](const UpstreamSpec& one) { return one.is_external() && one.proxy; };
  return has_shared_state(*world) ||
         (std::ranges::any_of(world->mocks.upstreams, is_external_http) &&
          with_facts(world, [](WorldFacts& facts) { return facts.writes_for_real.value_or(true); }));
}

bool Lab::side_by_side(const Jobs& jobs) {
  std::mutex mutex;
  std::condition_variable changed;
  std::size_t next = 0;  // guarded by the line for turns
  std::size_t working = std::min<std::size_t>(jobs_, jobs.count);
  std::atomic<bool> stopped = false;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t own = 0; !stopped; changed.notify_one()) {
        const auto turn =
            job_turns_.take([&] { return (own = next++) < jobs.count && runs_alone(jobs.world_of(own)); });
        if (own >= jobs.count || stopped) break;
        jobs.work(own);
      }
    } catch (const Interrupted&) {
      stopped = true;
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
      stopped = true;
    }
    const std::scoped_lock lock(mutex);
    --working;
    changed.notify_one();
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t count = working; workers.size() < count;) workers.emplace_back(work);
    for (bool is_over = false; !is_over; jobs.meanwhile()) {
      std::unique_lock lock(mutex);
      if (working > 0) changed.wait_for(lock, std::chrono::milliseconds{100});
      is_over = working == 0;
    }
  }
  if (failure) std::rethrow_exception(failure);
  return !stopped;
}

}  // namespace brownout
