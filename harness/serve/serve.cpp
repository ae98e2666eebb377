#include "harness/serve/serve.hpp"

#include <list>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "core/model/json/results_json.hpp"
#include "core/secrets/redaction.hpp"
#include "harness/lab/calls.hpp"
#include "harness/lab/session.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/load.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "harness/serve/control.hpp"
#include "harness/serve/served_calls.hpp"
#include "harness/subjects/mcp_stdio.hpp"
#include "harness/subjects/started_server.hpp"
#include "mocks/open_connections.hpp"

namespace brownout {
namespace {

/// The clock goes on from one run to the next, but a run's times count from its own start.
void count_from(Duration start, Run& run) {
  for (auto& exchange : run.exchanges) {
    exchange.start -= start;
    exchange.end -= start;
    if (exchange.retry_at) *exchange.retry_at -= start;
    if (exchange.grpc && exchange.grpc->deadline) *exchange.grpc->deadline -= start;
  }
  for (auto& call : run.calls) {
    call.start -= start;
    call.end -= start;
  }
  for (auto& effect : run.effects) effect.commit -= start;
  for (auto& window : run.windows) {
    window.from -= start;
    window.until -= start;
  }
  run.duration -= start;
}

class Server {
 public:
  Server(Scenario scenario, const ServeOptions& options)
      : as_written_(std::move(scenario)),
        scenario_(as_written_),
        options_(options),
        mocks_(scenario_.world->mocks),
        authority_(authority_for(mocks_, options.host)),
        control_(*clock_, *network_, options.host) {
    start_afresh(std::nullopt);
    start_servers();
  }

  Results run() {
    std::vector<Descriptor> programs;
    Listening listening{.control = control_.url(),
                        .authority_pem = authority_ ? authority_->certificate_pem() : ""};
    for (std::size_t i = 0; i < mocks_.upstreams.size(); ++i) {
      listening.upstreams.emplace_back(mocks_.upstreams[i].name, upstreams_->url(0, i));
      if (serves_stdio(mocks_.upstreams[i]))
        listening.commands.emplace_back(mocks_.upstreams[i].name,
                                        programs.emplace_back(stdio_program(upstreams_->url(0, i))).path());
    }
    options_.on_listening(listening);
    try {
      serve_until_interrupted();
    } catch (const Interrupted&) {
      // It came while a user's check was judging for GET /results, and ends the serving like any other.
      control_.answer_waiting(
          [](const auto&...) { return std::optional(error_reply(503, "brownout serve is ending")); });
    }
    forget_interrupt();
    drain_sockets(io_);
    return last_results(upstreams_->finish({}));
  }

 private:
  /// Once for all runs, since clients keep their connections from one to the next.
  void start_servers() {
    const World& world = *scenario_.world;
    if (world.servers.empty()) return;
    files_.emplace(!world.shares_files);
    if (!world.shares_files) std::ranges::for_each(files_->take_view(world.private_folders), options_.note);
    context_.emplace(SubjectContext{.io = io_,
                                    .clock = *clock_,
                                    .network = *network_,
                                    .upstreams = *upstreams_,
                                    .mocks = mocks_,
                                    .files = &*files_});
    for (const ServerSpec& server : world.servers)
      servers_.emplace_back(server, server_ports_.at(server.upstream), *context_, false);
    while (!std::ranges::all_of(servers_, &StartedServer::is_ready)) {
      stop_if_interrupted();
      clock_->step();
    }
  }

  void serve_until_interrupted() {
    while (!interrupt_asked()) {
      clock_->step();
      if (upstreams_->is_full() && !std::exchange(told_full_, true)) options_.on_full();
      if (!control_.has_waiting()) continue;
      drain_sockets(io_);
      control_.answer_waiting([this](const auto& method, const auto& path, const auto& body) {
        return answer(method, path, body);
      });
    }
  }

  /// A further interrupt may stop the user's own checks, but not the reports.
  Results last_results(Observation seen) {
    if (scenario_.checks.empty()) return results_of(std::move(seen));
    try {
      return results_of(seen);
    } catch (const Interrupted&) {
      scenario_.checks.clear();
    }
    Results results = results_of(std::move(seen));
    results.interrupted = true;
    apply_gate(results, options_.gate);
    return results;
  }

  void start_afresh(const std::optional<std::string>& text) {
    auto settings = text ? load_run_settings({"POST /run", text}, as_written_)
                         : RunSettings{as_written_.plan.faults, as_written_.expect};
    // Clients know the ports by now.
    for (std::size_t i = 0; upstreams_ && i < mocks_.upstreams.size(); ++i)
      mocks_.upstreams[i].port = upstreams_->port(0, i);
    // To close them would be a fault that no test has asked for.
    OpenConnections idle = upstreams_ ? upstreams_->take_idle_connections() : OpenConnections{};
    upstreams_.reset();
    scenario_.plan.faults = std::move(settings.faults);
    scenario_.expect = std::move(settings.expect);
    upstreams_.emplace(
        mocks_, *clock_, *network_,
        Upstreams::Options{.setup = {.faults = scenario_.plan.faults, .started_ports = server_ports_},
                           .seed = scenario_.plan_for(0).seed_of_run(),
                           .most_exchanges = limits::exchanges_served,
                           .host = options_.host,
                           .authority = authority_,
                           .on_exchange = shown_exchanges(),
                           .keeps_replies = false});
    upstreams_->adopt(std::move(idle));
    start_ = clock_->now();
    told_full_ = false;
    calls_ = ServedCalls(start_);
    upstreams_->start();
    upstreams_->begin_call(0, 0);
  }

  void end_call(const std::string& body) {
    calls_.end(call_in(body, scenario_.expect), clock_->now());

    upstreams_->begin_call(0, calls_.ended());
  }

  /// The upstreams know only the credentials that came over the wire.
  std::function<void(const Exchange&)> shown_exchanges() const {
    if (!options_.on_exchange) return {};
    return [show = options_.on_exchange, secrets = secrets_of(scenario_)](Exchange exchange) {
      exchange.transcript.reset();
      scrub(exchange, secrets);
      show(exchange);
    };
  }

  Results results_of(Observation seen) const {
    calls_.add_to(seen.run);
    count_from(start_, seen.run);
    const Duration wall = seen.run.duration;
    std::vector<Trace> traces;
    traces.push_back({.seen = std::move(seen), .allowance = clock_->allowance(), .wall = wall});
    Results results{.seed = scenario_.plan.seed, .wall = wall};
    results.scenarios.push_back(verdict_on(scenario_, std::move(traces), options_.reproduce));
    apply_gate(results, options_.gate);
    return results;
  }

  std::optional<Reply> answer(const std::string& method, const std::string& path, const std::string& body) {
    constexpr std::string_view known_requests = "Use POST /run, POST /call or GET /results";
    if (method == "GET" && path == "/results") {
      return upstreams_->settled()
                 ? std::optional(json_reply(200, render_json(results_of(upstreams_->snapshot()))))
                 : std::nullopt;
    }
    if (path != "/run" && path != "/call" && path != "/results") return error_reply(404, known_requests);
    if (method != "POST" || path == "/results") return error_reply(405, known_requests);
    try {
      path == "/run" ? start_afresh(run_settings_in(body)) : end_call(body);
      return json_reply(200, R"({"ok":true})");
    } catch (const BadInput& error) {
      return error_reply(400, error.what());
    }
  }

  const Scenario as_written_;
  Scenario scenario_;  ///< with the settings of this run
  const ServeOptions& options_;
  MockSpec mocks_;  ///< with the ports that clients know
  std::map<std::size_t, std::uint16_t> server_ports_ = ports_for(scenario_.world->servers, mocks_);
  std::optional<RunFiles> files_;
  boost::asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_ = make_work_guard(io_);
  std::unique_ptr<RunClock> clock_ = real_clock(io_);
  std::unique_ptr<Network> network_ = tcp_network(io_);
  std::shared_ptr<Authority> authority_;
  Control control_;
  std::optional<Upstreams> upstreams_;
  Duration start_{};
  ServedCalls calls_;
  bool told_full_ = false;
  std::optional<SubjectContext> context_;
  std::list<StartedServer> servers_;
};

}  // namespace

Results serve(Scenario scenario, const ServeOptions& options) {
  try {
    return Server(std::move(scenario), options).run();
  } catch (const SubjectError& error) {
    throw BadInput(error.what());
  }
}

}  // namespace brownout
