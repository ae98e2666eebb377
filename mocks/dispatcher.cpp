#include "mocks/dispatcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/identity/chatter.hpp"
#include "core/identity/tool_failures.hpp"
#include "core/model/describe.hpp"
#include "core/model/http_rules.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/mcp/mcp.hpp"
#include "mocks/faults/strike.hpp"
#include "mocks/grpc/grpc_api.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/limits.hpp"
#include "mocks/routing/replies.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

std::string nearest_route(const MockSpec& spec, std::size_t upstream, const std::string& request) {
  std::vector<std::string> patterns;
  std::vector<const RouteSpec*> routes;
  for (const auto& route : spec.routes) {
    if (route.upstream != upstream) continue;
    patterns.push_back(route.tool ? "POST tools/call " + route.tool->name
                                  : route.pattern.method + " " + route.pattern.path);
    routes.push_back(&route);
  }
  const auto closest = nearest(request, patterns, std::string::npos).value();
  const RouteSpec& route = *routes[std::ranges::find(patterns, closest) - patterns.begin()];
  return fmt::format("{} ({}{})", route.name, closest,
                     route.match.conditions > 0 ? ", if its `match` holds" : "");
}

std::string intercepted_host(const UpstreamSpec& upstream, const Head& head) {
  if (upstream.hosts.empty()) return "";
  constexpr std::size_t longest_name = 260;
  const auto host = find_header(head.headers, "Host").value_or("");
  // A program may still use the upstream's own URL, whose port differs from run to run.
  return host.starts_with("127.") || host.size() > longest_name ? "" : std::string(host);
}

}  // namespace

Dispatcher::Dispatcher(const MockSpec& spec, const RunSetup& setup, Clock& clock, Network& network,
                       Recorder& recorder, FaultPlan& faults, SubjectState& subject, std::uint64_t seed,
                       RunLookups lookups)
    : spec_(spec),
      setup_(setup),
      clock_(clock),
      real_servers_{network},
      recorder_(recorder),
      faults_(faults),
      subject_(subject),
      lookups_(std::move(lookups)),
      router_(spec),
      ledger_(spec, recorder, clock),
      ids_(seed),
      apis_(spec.upstreams.size()) {
  for (const auto& route : spec.routes) {
    if (spec.upstreams[route.upstream].api) apis_[route.upstream].routes.push_back(&route);
  }
}

std::vector<std::string> Dispatcher::errors() const {
  for (const auto& api : errors_.empty() ? std::span(apis_) : std::span<const ApiState>{}) {
    if (!api.memory.error.empty()) return {api.memory.error};
  }
  return errors_;
}

ApiRequest Dispatcher::for_api(std::size_t upstream, const ParsedRequest& parsed, int call,
                               std::uint64_t id) {
  return {parsed, apis_[upstream].routes, apis_[upstream].memory, token(id), call,
          true,   !passes_on(upstream)};
}

ApiRequest Dispatcher::for_api(const PendingRequest& pending) {
  ApiRequest request =
      for_api(pending.info.upstream, pending.parsed, recorder_.at(pending.exchange).call, pending.id);
  request.commits = pending.commit().has_value();
  request.is_encrypted = pending.info.encrypted;
  request.calendar = clock_.calendar();
  request.model = pending.model ? &*pending.model : nullptr;
  return request;
}

void Dispatcher::route(std::size_t upstream, ParsedRequest& parsed) {
  const UpstreamSpec& own = spec_.upstreams[upstream];
  const Api* api = is_grpc(parsed.request().head) ? &grpc_api_of(own) : own.api;
  parsed.set_api(api, own.hosts);
  if (api) api->decode(parsed);
  if (!parsed.meaning().problem.empty()) return;
  auto [route, tied] = router_.find(upstream, parsed);
  if (tied && errors_.empty()) {
    errors_.push_back(fmt::format(
        "{} {} fits the routes {} and {} equally well. Give one of them a further `match` condition",
        parsed.method(), parsed.path(), route->name, tied->name));
  }
  const RouteSpec* ready =
      api && (!route || route->catch_all) ? api->route_for(for_api(upstream, parsed, 0, 0)) : nullptr;
  parsed.set_route(ready ? ready : route);
}

const FaultRule* Dispatcher::slow_upload(const ConnectionInfo& info, const Request& head_only) {
  if (!faults_.has(FaultPlan::Layer::slow_upload)) return nullptr;
  ParsedRequest parsed(head_only);
  route(info.upstream, parsed);
  const Exchange known{
      .call = lookups_.call_of(info.lane, "", head_only), .start = clock_.now(), .reused = info.reused};
  return subject_.meets_faults(known.call)
             ? faults_.choose(info.upstream, parsed.route(), known, {}, FaultPlan::Layer::slow_upload)
             : nullptr;
}

Duplex Dispatcher::duplex(const ConnectionInfo& info, const Request& head_only) {
  ParsedRequest parsed(head_only);
  route(info.upstream, parsed);
  const bool speaks_first = parsed.route() && parsed.route()->replies.front().events;
  return grpc_api_of(spec_.upstreams[info.upstream])
      .duplex(parsed.path(), passes_on(info.upstream), speaks_first);
}

bool Dispatcher::answers_control_message(const ConnectionInfo& info, const ParsedRequest& parsed,
                                         Sender& sender) {
  const Api* api = parsed.api();
  const RouteSpec* route = parsed.route();
  const bool is_described = route && !(parsed.is_grpc() && (route->guessed || route->catch_all));
  if (!api || is_described || passes_on(info.upstream) || info.timed_out || info.struck) return false;
  auto message = api->control_message(
      for_api(info.upstream, parsed, lookups_.call_of(info.lane, "", parsed.request()), 0));
  if (!message) return false;
  if (message->given_up != 0) finished(message->given_up, Ending::client_left, 0, clock_.now());
  sender.send({.reply = std::move(message->reply),
               .finish = message->stays_open ? Finish::hang : Finish::complete,
               .goes_on = std::move(message->goes_on)});
  return true;
}

Exchange& Dispatcher::enter(const ConnectionInfo& info, ParsedRequest& parsed, Duration start) {
  const RouteSpec* route = parsed.route();
  Exchange known{.connection = info.connection,
                 .upstream = spec_.upstreams[info.upstream].name,
                 .host = intercepted_host(spec_.upstreams[info.upstream], parsed.request().head),
                 .ref = route ? parsed.name_from(route->ref) : "",
                 .start = start,
                 .skipped = clock_.skipped(),
                 .reused = info.reused};
  known.call = lookups_.call_of(info.lane, known.ref, parsed.request());
  known.undoes = route ? ledger_.target_of(parsed, known.call) : 0;
  if (known.call == 0 && known.undoes != 0) {
    known.call = recorder_.at(recorder_.run().effects[known.undoes - 1].exchange).call;
  }
  // A retry that lost its body has lost its ref with it, and `same_request` tells of that.
  const bool says_something = !parsed.request().body.empty() || !parsed.query().empty();
  if (route && !route->ref.empty() && !route->guessed && known.ref.empty() && says_something &&
      recorder_.takes_warnings()) {
    recorder_.warn(fmt::format("a request to {} had no value for its ref, {}", route->name, route->ref));
  }
  known.detail.has_session =
      !parsed.meaning().name.empty() && find_header(parsed.request().head.headers, mcp_session_header);
  known.detail.is_message = parsed.meaning().is_message;
  known.detail.restarts = subject_.restarts_of(known.call);
  known.detail.is_background = subject_.is_in_background();
  for (auto& item :
       route && route->batch && !passes_on(info.upstream) ? items_in(parsed) : std::vector<BatchItem>{}) {
    recorder_.spend(sizeof(SentItem) + item.name.size());
    known.detail.items.push_back({std::move(item.name), item.is_idempotent});
  }
  if (info.slow_upload) note_fault(known, *info.slow_upload, subject_);
  if (info.bad_certificate) note_fault(known, *info.bad_certificate, subject_);
  Exchange& exchange = recorder_.open(std::move(known), parsed, clock_.calendar());
  if ((!route || !route->optional) && !has_shape_of(recorder_.chatter(), exchange))
    subject_.count_request(exchange.call);
  return exchange;
}

/// What ends a request before a fault of its own can: the state of its connection, or a session that is lost.
std::optional<Delivery> Dispatcher::turned_away(const PendingRequest& pending) {
  const Api* api = pending.parsed.api();
  Exchange& exchange = recorder_.at(pending.exchange);
  if (const auto& shared = pending.info.struck) {
    caught_in(pending.exchange, *shared);
    return Delivery{.finish = shared->finish, .fails = true};
  }
  if (pending.info.timed_out) {
    exchange.fault = "idle_timeout";
    exchange.symptom = Symptom::dropped;
    return Delivery{.finish = Finish::reset, .fails = true};
  }
  auto refusal = api ? api->admit(for_api(pending), pending.exchange) : std::nullopt;
  if (!refusal) return std::nullopt;
  exchange.detail.refusal = refusal->mistake;
  if (refusal->mistake.empty()) {
    exchange.fault = "session_lost";
    exchange.symptom = Symptom::error_status;
  } else {
    recorder_.warn(
        fmt::format("{} was refused as the real API would: {}", describe(exchange), refusal->mistake));
  }
  return Delivery{
      .reply = std::move(refusal->reply), .fails = !refusal->is_answer, .permanent = !refusal->is_answer};
}

void Dispatcher::read_conversation(PendingRequest& pending) {
  const RouteSpec* route = pending.parsed.route();
  if (!route || !route->converses || asks_for_websocket(pending.parsed.request().head)) return;
  ModelRequest& model = pending.model.emplace(for_api(pending));
  if (const auto& turn = good_replies_.in_turn(for_api(pending)).turn; turn && turn->is_scripted)
    model.follow_script(filled_in(*turn, lookup_for(pending)));
  Exchange& exchange = recorder_.at(pending.exchange);
  exchange.detail.turn = std::make_shared<ModelTurn>(model.facts_of(model.good_turn()));
  exchange.detail.turn->follows_failed_tool = follows_failed_tool(recorder_.run(), exchange);
}

void Dispatcher::choose_faults(PendingRequest& pending, const FaultContext& context) {
  using Layer = FaultPlan::Layer;
  Exchange& exchange = recorder_.at(pending.exchange);
  if (pending.info.bad_certificate || !subject_.meets_faults(exchange.call)) return;
  const auto choose = [&](Layer layer) {
    return faults_.choose(pending.info.upstream, pending.parsed.route(), exchange, context, layer);
  };
  if (faults_.has(Layer::slow_download)) pending.slow_link = choose(Layer::slow_download);
  if (!pending.slow_link) pending.slow_link = pending.info.slow_upload;
  pending.rule = choose(Layer::reply);
  if (const FaultRule* rule = pending.rule ? pending.rule : pending.slow_link)
    note_fault(exchange, *rule, subject_);
  if (exchange.symptom != Symptom::unprocessed || exchange.stream) return;
  exchange.symptom = Symptom::dropped;
  recorder_.warn(fmt::format(
      R"(a client of {} spoke HTTP/1, so the "{}" fault only closed its connection. Under TLS, add http2 = true)",
      exchange.upstream, exchange.fault));
}

void Dispatcher::caught_in(int id, const SharedFault& fault) {
  Exchange& exchange = recorder_.at(id);
  const Exchange& cause = recorder_.at(fault.exchange);
  // A GOAWAY may also be no fault, but the way in which an idle connection is closed.
  const bool is_unprocessed = fault.finish == Finish::goaway;
  if (fault.exchange != 0 && (exchange.fault.empty() || exchange.symptom == Symptom::slow)) {
    exchange.fault = cause.fault;
    exchange.symptom = cause.symptom == Symptom::hang ? Symptom::hang : Symptom::dropped;
  }
  if (is_unprocessed) exchange.symptom = Symptom::unprocessed;
}

void Dispatcher::dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                          int& id) {
  ParsedRequest parsed(request);
  route(info.upstream, parsed);
  id = 0;
  if (unpacks(info, parsed, sender) || answers_control_message(info, parsed, sender)) return;
  id = enter(info, parsed, start).id;
  if (setup_.holds_request && setup_.holds_request(recorder_.at(id), info.client_port))
    return sender.send({.finish = Finish::hang});
  PendingRequest pending{.info = info, .parsed = parsed, .exchange = id, .id = ids_.next()};
  const bool proxied = passes_on(info.upstream);
  read_conversation(pending);
  auto refusal = turned_away(pending);
  if (refusal || (!parsed.route() && !proxied)) {
    recorder_.transcribe_request(id, parsed);
    return sender.send(planned(pending, refusal ? std::move(*refusal) : not_found(pending)));
  }

  FaultContext context = context_of(pending);
  choose_faults(pending, context);
  recorder_.transcribe_request(id, parsed);
  if (proxied && pending.commit() == Duration::zero()) return pass_on(pending, &sender);
  if (proxied && pending.commit()) pass_on(pending, nullptr);
  Delivery good = good_delivery(pending, context);
  context.has_body = good.reply && parsed.method() != "HEAD" &&
                     (good.reply->status == switching_protocols ||
                      (allows_body(good.reply->status) && !good.reply->content().empty()));
  if (setup_.hashes_replies && context.has_body) {
    BodyHashes hashes;
    hashes.add(good.reply->content());
    recorder_.keep_hashes(id, *good.reply, hashes.finish());
  }
  send(pending, shaped(pending, std::move(good), context), sender);
}

void Dispatcher::abandoned(const ConnectionInfo& info, const Request& request, Duration start) {
  ParsedRequest parsed(request);
  route(info.upstream, parsed);
  const int id = enter(info, parsed, start).id;
  recorder_.transcribe_request(id, parsed);
  recorder_.close(id, Ending::client_left, 0, clock_.now());
}

void Dispatcher::refused(const ConnectionInfo& info, std::string_view why) {
  recorder_.warn(fmt::format("{} turned a request away: {}", spec_.upstreams[info.upstream].name, why));
}

void Dispatcher::finished(int id, Ending ending, int status, Duration at) {
  // A client may have said that it gives a request up before it closes the connection.
  if (id != 0 && recorder_.at(id).ending != Ending::open) return;
  recorder_.close(id, ending, status, at);
  good_replies_.finished(recorder_.at(id));
}

bool Dispatcher::buffered(std::size_t before, std::size_t now) {
  buffered_ += now - before;
  if (now <= before || buffered_ <= limits::buffered_bytes) return true;
  recorder_.warn(
      fmt::format("connections were reset, as they held over {} MiB of requests and unread replies",
                  limits::buffered_bytes >> 20));
  recorder_.run().cut_short = true;
  return false;
}

Lookup Dispatcher::lookup_for(const PendingRequest& pending) {
  return [this, &pending](std::string_view name) -> std::optional<std::string> {
    if (name == "id") return token(pending.id);
    auto value = lookups_.value_of(pending.info.lane, recorder_.at(pending.exchange).call, name);
    return value ? value : pending.parsed.field(name);
  };
}

FaultContext Dispatcher::context_of(const PendingRequest& pending) {
  const RouteSpec* route = pending.parsed.route();
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  const Exchange& exchange = recorder_.at(pending.exchange);
  const Api* api = dialect_of(pending.parsed);
  const ReplySpec* reply = route ? &good_replies_.in_turn(for_api(pending)) : nullptr;
  const bool mock_streams =
      reply && (reply->events || route->websocket || (route->converses && !pending.model) ||
                ((reply->turn || route->tool || route->method) && api && api->may_stream(pending.parsed)));
  const GrpcMethod* method = pending.parsed.meaning().method;
  const bool real_may_stream = method ? method->gives_stream : !(reply && reply->turn);
  return {.now = clock_.now(),
          .calendar = clock_.calendar(),
          .api = api,
          .endpoint = route ? std::string_view(route->endpoint) : std::string_view(),
          .streams = mock_streams || (upstream.proxy && real_may_stream),
          .request = &pending.parsed,
          .protocol = exchange.detail.request.protocol,
          .lookup = lookup_for(pending),
          .api_memory = &apis_[pending.info.upstream].memory,
          .call = exchange.call,
          .model = pending.model ? &*pending.model : nullptr,
          .turn = exchange.detail.turn.get()};
}

Delivery Dispatcher::good_delivery(const PendingRequest& pending, const FaultContext& context) {
  good_replies_.note_attempt(pending.parsed);
  if (!pending.commit() && pending.needs() == Needs::nothing) return {};
  if (!pending.parsed.route()) return {.reply = json_reply(200, R"({"ok":true})")};
  return good_replies_.deliver(for_api(pending), context, recorder_.at(pending.exchange), pending.rule,
                               !passes_on(pending.info.upstream));
}

Continuation Dispatcher::conversation(const PendingRequest& pending) {
  const int call = recorder_.at(pending.exchange).call;
  return further_replies(for_api(pending), good_replies_.in_turn(for_api(pending)),
                         [this, call, lane = pending.info.lane](std::string_view name) {
                           return name == "id" ? token(ids_.next()) : lookups_.value_of(lane, call, name);
                         });
}

void Dispatcher::crash_at(Duration moment, int call, const Crash& crash) {
  if (moment <= clock_.now()) return subject_.crash(call, crash);
  const auto alarm = crashes_.emplace(crashes_.end(), clock_);
  alarm->set(moment, [=, this] {
    crashes_.erase(alarm);
    if (!subject_.is_over) subject_.crash(call, crash);
  });
}

void Dispatcher::plan_crash(Delivery& delivery, int call, Duration moment) {
  // So that the program has taken in what it was sent.
  constexpr Duration time_to_read = std::chrono::milliseconds{200};
  if (!delivery.reply || !delivery.fails) return crash_at(moment, call, *delivery.crash);
  delivery.on_sent = [=, this, crash = *delivery.crash] {
    crash_at(clock_.now() + time_to_read, call, crash);
  };
}

Delivery Dispatcher::shaped(const PendingRequest& pending, Delivery good, FaultContext& context) {
  Delivery delivery = pending.needs() == Needs::nothing ? Delivery{} : std::move(good);
  Exchange& exchange = recorder_.at(pending.exchange);
  if (pending.rule) {
    apply_fault(*pending.rule, delivery, context, faults_.memory_of(*pending.rule));
    aim_crash(delivery, pending.info, subject_, recorder_);
    if (delivery.crash) plan_crash(delivery, exchange.call, exchange.start + pending.rule->delay);
  }
  if (pending.slow_link)
    apply_fault(*pending.slow_link, delivery, context, faults_.memory_of(*pending.slow_link));
  delivery.delay += setup_.added_latency;
  const bool is_ours = pending.rule || !passes_on(pending.info.upstream);
  if (is_ours && context.api) context.api->finish(delivery, for_api(pending));
  if (delivery.reply && delivery.reply->status >= 400) {
    Reply& error = *delivery.reply;
    // Java's client throws on a 401 without it.
    if (is_ours && error.status == 401)
      add_header(error.headers, "WWW-Authenticate", R"(Bearer realm="brownout")");
    if (const auto wait = hinted_wait(error, context.calendar + delivery.delay))
      exchange.retry_at = context.now + delivery.delay + *wait;
    if (is_ours && pending.parsed.route()) ledger_.keep_error(pending.parsed, exchange, error);
  }
  const bool has_good_reply =
      delivery.reply && delivery.reply->status == 200 && (!delivery.fails || delivery.events);
  if (pending.parsed.request().is_open && has_good_reply && !passes_on(pending.info.upstream))
    delivery.goes_on = conversation(pending);
  return planned(pending, std::move(delivery));
}

Delivery Dispatcher::planned(const PendingRequest& pending, Delivery delivery) {
  recorder_.plan(pending.exchange, delivery);
  if (delivery.events && delivery.reply && delivery.reply->status == switching_protocols && !delivery.crash)
    recorder_.fail_only_at_cut(pending.exchange, delivery);
  if (const Api* api = pending.parsed.api()) api->encode(delivery, for_api(pending));
  recorder_.transcribe_reply(pending.exchange, delivery, pending.parsed.meaning().method);
  return delivery;
}

Delivery Dispatcher::not_found(const PendingRequest& pending) {
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  const Exchange& exchange = recorder_.at(pending.exchange);
  const auto asked = exchange.method + " " + exchange.path;
  if (const auto& problem = pending.parsed.meaning().problem; !problem.empty()) {
    recorder_.warn(fmt::format("{} got INTERNAL, since {}", describe(exchange), problem));
    return {.reply = grpc_error(GrpcCode::internal, "The request cannot be read: " + problem)};
  }
  if (recorder_.takes_warnings() && exchange.transcript) {
    recorder_.warn(fmt::format("{} matched no route of {} and got {}. The nearest is {}", asked,
                               upstream.name, exchange.grpc ? "UNIMPLEMENTED" : "404",
                               nearest_route(spec_, pending.info.upstream, asked)));
  }
  const auto message = "No route matches " + asked;
  if (exchange.grpc) return {.reply = grpc_error(GrpcCode::unimplemented, message)};
  Reply reply = usual_error(upstream.api, 404, message, pending.parsed);
  if (upstream.api) upstream.api->wrap(reply, for_api(pending), false);
  return {.reply = std::move(reply)};
}

}  // namespace brownout
