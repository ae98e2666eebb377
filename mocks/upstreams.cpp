#include "mocks/upstreams.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/model/reference.hpp"
#include "mocks/dispatcher.hpp"
#include "mocks/open_connections.hpp"

namespace brownout {

class Upstreams::Servers {
 public:
  Servers(const MockSpec& mock_spec, Clock& run_clock, Network& network, Options run_options)
      : spec(mock_spec),
        clock(run_clock),
        options(std::move(run_options)),
        recorder(options.most_exchanges, options.calls_mixed, options.keeps_replies, options.reference),
        faults(spec, options.setup.faults, mix(options.seed, 1), options.draws),
        dispatcher(
            spec, options.setup, clock, network, recorder, faults, subject, mix(options.seed, 2),
            {[this](auto lane, const auto& ref, const auto& request) { return call_of(lane, ref, request); },
             [this](auto lane, int call, auto name) { return value_of(lane, call, name); }}),
        byte_exchanges(spec, options.setup, clock, recorder, faults, subject,
                       [this](auto lane, auto bytes) { return call_of(lane, bytes); }),
        call_in_lane(options.lanes),
        rerunning(options.lanes),
        connect_rule(spec.upstreams.size()),
        connect_alarm(clock),
        network_(network) {
    recorder.on_close = options.on_exchange;
    for (std::size_t lane = 0; lane < options.lanes; ++lane) {
      for (std::size_t upstream = 0; upstream < spec.upstreams.size(); ++upstream) {
        listeners.push_back(
            network.listen({options.host, spec.upstreams[upstream].port},
                           [=, this](auto stream) { accept(std::move(stream), {upstream, lane}); }));
      }
    }
  }

  Listener& listener(std::size_t lane, std::size_t upstream) const {
    return *listeners[lane * spec.upstreams.size() + upstream];
  }

  std::string url(std::size_t lane, std::size_t upstream) const {
    const Address address{options.host, listener(lane, upstream).port()};
    const UpstreamSpec& own = spec.upstreams[upstream];
    return fmt::format("{}://{}", own.tcp_server ? "tcp" : own.tls ? "https" : "http", authority_of(address));
  }

  std::string unique_of(int call) const {
    return std::string(unique_mark) + token(mix(mix(options.seed, 3), call));
  }

  std::optional<std::string> value_of(std::size_t lane, int call, std::string_view name) const {
    if (name == "call") return std::to_string(call);
    if (name == "unique") return unique_of(call);
    const auto dot = name.rfind('.');
    const auto part = name.substr(dot + 1);
    if (dot == std::string_view::npos || (part != "url" && part != "host" && part != "port"))
      return std::nullopt;
    name = name.substr(0, dot);
    std::size_t upstream =
        std::ranges::find(spec.upstreams, name, &UpstreamSpec::name) - spec.upstreams.begin();
    if (name == "upstream" && spec.upstreams.size() == 1) upstream = 0;
    if (upstream == spec.upstreams.size()) return std::nullopt;
    if (part == "url") return url(lane, upstream);
    return part == "host" ? options.host : std::to_string(listener(lane, upstream).port());
  }

  void apply_connect_fault(std::size_t lane, std::size_t upstream) {
    const ConnectFault fault = connect_fault_of(lane, upstream);
    listener(lane, upstream).set_connect_fault(fault);
    clock.drop_connects(listener(lane, upstream).port(), fault == ConnectFault::blackhole);
  }

  void set_rerunning(std::size_t lane, bool now) {
    if (rerunning[lane] == now) return;
    rerunning[lane] = now;
    for (std::size_t upstream = 0; upstream < spec.upstreams.size(); ++upstream)
      apply_connect_fault(lane, upstream);
  }

  void apply_connect_faults() {
    const Duration now = clock.now();
    for (std::size_t upstream = 0; upstream < spec.upstreams.size(); ++upstream) {
      const FaultRule* rule = faults.connect_rule(upstream, now);
      if (std::exchange(connect_rule[upstream], rule) == rule) continue;
      for (std::size_t lane = 0; lane < options.lanes; ++lane) apply_connect_fault(lane, upstream);
      // A client that kept its connection would never meet the fault.
      for (auto& connection : open.http) {
        if (rule && connection->info().upstream == upstream) connection->retire();
      }
      for (auto& tunnel : open.tunnels) {
        if (rule && tunnel->upstream() == upstream) tunnel->retire();
      }
    }
    if (const auto next = faults.next_connect_change(now))
      connect_alarm.set(*next, [this] { apply_connect_faults(); });
  }

  template <typename List, typename Handler>
  void adopt(List& idle, List& own, Handler& handler) {
    for (auto place = idle.begin(); place != idle.end(); ++place)
      (*place)->join_run(++connections_made_, handler, [&own, place] { own.erase(place); });
    dormant_ += idle.size();
    own.splice(own.end(), idle);
  }

  /// The warnings are worked out before `run` is moved from, since it may be the recorder's own.
  Observation observe(Run&& run) {
    auto warnings = recorder.warnings();
    run.duration = clock.now();
    run.windows = faults.windows(run.duration);
    auto fired = faults.fired(run.calls, run.duration);
    return {std::move(run),      std::move(fired),   std::move(warnings),
            dispatcher.errors(), recorder.secrets(), looked_up};
  }

  const MockSpec& spec;
  Clock& clock;
  Options options;
  Recorder recorder;
  FaultPlan faults;
  SubjectState subject;
  Dispatcher dispatcher;
  ByteExchanges byte_exchanges;
  std::vector<int> call_in_lane;
  std::vector<bool> rerunning;  ///< by lane
  std::map<std::string, int, std::less<>> call_by_mark;
  bool connect_detected = false;
  std::set<std::size_t> looked_up;
  std::vector<const FaultRule*> connect_rule;
  Alarm connect_alarm;
  std::vector<std::unique_ptr<Listener>> listeners;
  OpenConnections open;

 private:
  static constexpr std::string_view unique_mark = "u";

  ConnectFault connect_fault_of(std::size_t lane, std::size_t upstream) const {
    return connect_rule[upstream] && !rerunning[lane] ? connect_rule[upstream]->fault->connect_fault()
                                                      : ConnectFault::none;
  }

  void accept(std::unique_ptr<Stream> stream, ConnectionInfo info) {
    Run& run = recorder.run();
    if (open.size() == limits::connections) {
      recorder.warn(fmt::format("connections beyond {} at once were reset", limits::connections));
      run.cut_short = true;
      return stream->reset();
    }
    const ConnectFault connect_fault = connect_fault_of(info.lane, info.upstream);
    if (connect_fault == ConnectFault::detector) {
      connect_detected = true;
      return stream->reset();
    }
    info.connection = ++connections_made_;
    if (options.setup.holds_request || subject.process_with_port) info.client_port = stream->peer_port();
    const FaultRule* rule = connect_rule[info.upstream];
    if (connect_fault != ConnectFault::none && rule->fault->symptom() == Symptom::bad_certificate) {
      info.bad_certificate = rule;
      faults.mark_fired(*rule);
    }
    const UpstreamSpec& upstream = spec.upstreams[info.upstream];
    if (upstream.may_use_tls()) {
      stream = tls_server(std::move(stream), options.authority->server_context(connect_fault),
                          upstream.takes_either_scheme(), upstream.http2);
    }
    if (upstream.tcp_server) {
      const auto place = open.tunnels.emplace(open.tunnels.end());
      const auto to_server = [&network = network_, server = options.setup.server_of(spec, info.upstream)] {
        return network.connect(server);
      };
      place->emplace(std::move(stream), to_server, info, byte_exchanges, clock,
                     [this, place] { open.tunnels.erase(place); });
    } else {
      const auto place = open.http.emplace(open.http.end());
      place->emplace(std::move(stream), info, dispatcher, clock, [this, place] { open.http.erase(place); });
    }
    if (subject.is_over || (upstream.tcp_server && !subject.has_started)) return;
    if (dormant_ > 0) dormant_ = open.dormant();
    run.peak_connections = std::max(run.peak_connections, static_cast<int>(open.size() - dormant_));
  }

  int call_marked(std::string_view mark) const {
    const auto found = call_by_mark.find(mark);
    return found == call_by_mark.end() ? 0 : found->second;
  }

  /// The latest call whose {{unique}} is in the text, or 0.
  int call_named_in(std::string_view text) const {
    constexpr std::size_t most_searched = 4096;
    text = text.substr(0, most_searched);
    int latest = 0;
    for (auto at = text.find(unique_mark); at != std::string::npos; at = text.find(unique_mark, at + 1))
      latest = std::max(latest, call_marked(text.substr(at, unique_size_)));
    return latest;
  }

  /// Even where calls take turns, a service may go on with one in the background after its reply.
  int call_of(std::size_t lane, const std::string& ref, const Request& request) const {
    if (call_by_mark.empty()) return 0;
    if (const int call = call_named_in(ref)) return call;
    const auto by_unique = [&] {
      return std::max({call_named_in(request.head.target), call_named_in(request.body),
                       call_named_in(find_header(request.head.headers, "Idempotency-Key").value_or(""))});
    };
    if (options.calls_mixed)
      return std::max({call_marked(ref), call_marked(path_ending(request.head.target)), by_unique()});
    if (options.lanes > 1 || call_in_lane[lane] == 1 || !is_write(request.head.method))
      return call_in_lane[lane];
    const int call = by_unique();
    return call != 0 ? call : call_in_lane[lane];
  }

  int call_of(std::size_t lane, std::string_view bytes) const {
    return options.calls_mixed ? call_named_in(bytes) : call_in_lane[lane];
  }

  Network& network_;
  const std::size_t unique_size_ = unique_of(0).size();
  int connections_made_ = 0;
  std::size_t dormant_ = 0;  ///< when they were last counted
};

std::vector<RouteFacts> facts_of(const MockSpec& spec) {
  std::vector<RouteFacts> all;
  all.reserve(spec.routes.size());
  for (const auto& route : spec.routes) {
    RouteFacts& facts = all.emplace_back(RouteFacts{route.name, route.effect, route.optional});
    facts.expires = route.expires;
    facts.guessed = route.catch_all || route.guessed;
    facts.relays_bytes = spec.upstreams[route.upstream].tcp_server.has_value();
    if (route.finds) facts.finds = spec.routes[*route.finds].name;
    if (route.undoes) facts.undoes = spec.routes[*route.undoes].name;
    for (const auto primary : route.fallback_for) facts.fallback_for.push_back(spec.routes[primary].name);
  }
  return all;
}

Upstreams::Upstreams(const MockSpec& spec, Clock& clock, Network& network, Options options)
    : servers_(std::make_unique<Servers>(spec, clock, network, std::move(options))) {}

Upstreams::~Upstreams() = default;

std::uint16_t Upstreams::port(std::size_t lane, std::size_t upstream) const {
  return servers_->listener(lane, upstream).port();
}

std::string Upstreams::url(std::size_t lane, std::size_t upstream) const {
  return servers_->url(lane, upstream);
}

std::optional<std::string> Upstreams::value_of(std::size_t lane, int call, std::string_view name) const {
  return servers_->value_of(lane, call, name);
}

OpenConnections Upstreams::take_idle_connections() {
  const auto take = [](auto& all, auto& idle) {
    for (auto next = all.begin(); next != all.end();) {
      if (const auto place = next++; (*place)->leave_run()) idle.splice(idle.end(), all, place);
    }
  };
  OpenConnections idle;
  take(servers_->open.http, idle.http);
  take(servers_->open.tunnels, idle.tunnels);
  return idle;
}

void Upstreams::adopt(OpenConnections idle) {
  servers_->adopt(idle.http, servers_->open.http, servers_->dispatcher);
  servers_->adopt(idle.tunnels, servers_->open.tunnels, servers_->byte_exchanges);
}

void Upstreams::start_without_faults() {
  servers_->subject.has_started = true;
  servers_->subject.faults_are_on = false;
}

void Upstreams::start() {
  servers_->subject.has_started = servers_->subject.faults_are_on = true;
  servers_->faults.start(servers_->clock.now());
  servers_->apply_connect_faults();
}

void Upstreams::begin_call(std::size_t lane, int call) {
  servers_->call_in_lane[lane] = call;
  servers_->faults.begin_call();
  servers_->set_rerunning(lane, !servers_->subject.faults_are_on);
  mark_call(call, servers_->unique_of(call));
}

void Upstreams::rerun_call(std::size_t lane) {
  servers_->subject.restart(servers_->call_in_lane[lane]);
  servers_->subject.spare(servers_->call_in_lane[lane]);
  servers_->set_rerunning(lane, true);
}

void Upstreams::repeat_call(int call) { servers_->subject.restart(call); }

const FaultRule* Upstreams::fault_for_call(const std::string& name, int call) {
  return servers_->subject.meets_faults(call)
             ? servers_->faults.choose_for_call(name, call, servers_->clock.now())
             : nullptr;
}

void Upstreams::call_met(const FaultRule& rule) {
  servers_->faults.mark_fired(rule);
  ++servers_->subject.faults_met;
}

void Upstreams::count_waiting_callers(int change) {
  servers_->subject.waiting_callers = servers_->subject.waiting_callers.value_or(0) + change;
}

void Upstreams::tell_processes_apart(std::function<std::string(std::uint16_t)> process_with_port) {
  servers_->subject.process_with_port = std::move(process_with_port);
}

void Upstreams::restart_call(int call) {
  servers_->subject.restart(call);
  for (Kill& kill : servers_->recorder.run().kills) {
    if (!kill.restarted_at && (call == 0 || kill.call == 0 || kill.call == call))
      kill.restarted_at = servers_->clock.now();
  }
}

void Upstreams::on_crash(std::function<void(int, const Crash&)> crash) {
  servers_->subject.crash = [this, crash = std::move(crash)](int call, const Crash& how) {
    servers_->recorder.run().kills.push_back({.call = call,
                                              .at = servers_->clock.now(),
                                              .signal = how.grace ? "SIGTERM" : "SIGKILL",
                                              .process = how.process});
    crash(call, how);
  };
}

void Upstreams::stop_recording() {
  servers_->subject.is_over = true;
  servers_->recorder.stop();
  for (std::size_t lane = 0; lane < servers_->options.lanes; ++lane) servers_->set_rerunning(lane, true);
}

void Upstreams::begin_rerun() {
  servers_->subject.is_over = false;
  servers_->subject.faults_are_on = false;
  servers_->recorder.resume();
  servers_->dispatcher.begin_rerun();
}

ConnectFault Upstreams::look_up(std::size_t upstream) {
  const FaultRule* rule = servers_->connect_rule[upstream];
  if (servers_->subject.has_started) servers_->looked_up.insert(upstream);
  // A look-up does not say from which lane it comes.
  if (!rule || rule->fault->symptom() != Symptom::unresolved ||
      std::ranges::count(servers_->rerunning, false) == 0)
    return ConnectFault::none;
  servers_->faults.mark_fired(*rule);
  return rule->fault->connect_fault();
}

std::size_t Upstreams::faults_met() const { return servers_->subject.faults_met; }

bool Upstreams::had_reference_replies(int call) const {
  const auto replies_in = [call](const Run& run) {
    return std::ranges::count_if(run.exchanges, [call](const Exchange& exchange) {
      return exchange.call == call && exchange.ending == Ending::replied && !exchange.failed &&
             !exchange.replayed;
    });
  };
  const Reference* reference = servers_->options.reference;
  return reference && replies_in(servers_->recorder.run()) >=
                          std::min(replies_in(reference->runs[0]), replies_in(reference->runs[1]));
}

std::size_t Upstreams::requests_in(int call) const { return servers_->subject.requests_in(call); }

std::int64_t Upstreams::tokens_in(int call) const { return servers_->recorder.tokens_in(call); }

void Upstreams::mark_call(int call, std::string ref) { servers_->call_by_mark[std::move(ref)] = call; }

bool Upstreams::settled() const {
  return servers_->dispatcher.settled() &&
         std::ranges::all_of(servers_->open.tunnels, [](const auto& tunnel) { return tunnel->is_settled(); });
}

void Upstreams::warn(std::string text) { servers_->recorder.warn(std::move(text)); }

bool Upstreams::wrote_for_real() const { return servers_->subject.wrote_for_real; }

bool Upstreams::connect_detected() const { return servers_->connect_detected; }

bool Upstreams::is_full() const { return servers_->recorder.run().cut_short; }

Duration Upstreams::last_activity() const { return servers_->recorder.last_activity(); }

const Run& Upstreams::history() const { return servers_->recorder.run(); }

Observation Upstreams::snapshot(std::vector<Call> calls) const {
  Run run = history();
  run.calls = std::move(calls);
  for (auto& exchange : run.exchanges) {
    if (exchange.ending != Ending::open) continue;
    exchange.end = servers_->clock.now();
    exchange.failed = true;
  }
  return servers_->observe(std::move(run));
}

Observation Upstreams::finish(std::vector<Call> calls) {
  for (auto& connection : servers_->open.http) connection->give_up();
  for (auto& tunnel : servers_->open.tunnels) tunnel->give_up();
  servers_->open.http.clear();
  servers_->open.tunnels.clear();
  servers_->listeners.clear();
  Run& run = servers_->recorder.run();
  run.calls = std::move(calls);
  return servers_->observe(std::move(run));
}

}  // namespace brownout
