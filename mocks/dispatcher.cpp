#include "mocks/dispatcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/model/http_rules.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/completion.hpp"
#include "mocks/faults/strike.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/limits.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout {
namespace {

std::uint64_t turn_key(std::string_view route, int call) { return mix(digest(route), call); }

std::string nearest_route(const MockSpec& spec, std::size_t upstream, const std::string& request) {
  std::vector<std::string> patterns;
  std::vector<const RouteSpec*> routes;
  for (const auto& route : spec.routes) {
    if (route.upstream != upstream) continue;
    patterns.push_back(route.pattern.method + " " + route.pattern.path);
    routes.push_back(&route);
  }
  const auto closest = nearest(request, patterns, std::string::npos).value();
  const RouteSpec& route = *routes[std::ranges::find(patterns, closest) - patterns.begin()];
  return fmt::format("{} ({}{})", route.name, closest,
                     route.match.conditions > 0 ? ", if its `match` holds" : "");
}

}  // namespace

Dispatcher::Forward::Forward(Request copy, const PendingRequest& original)
    : request(std::move(copy)),
      parsed(request),
      pending{original.info, parsed, original.exchange, original.rule, original.id} {
  parsed.set_route(original.parsed.route());
}

Dispatcher::Dispatcher(const MockSpec& spec, Clock& clock, Network& network, Recorder& recorder,
                       FaultPlan& faults, SubjectState& subject, std::uint64_t seed, RunLookups lookups)
    : spec_(spec),
      clock_(clock),
      network_(network),
      recorder_(recorder),
      faults_(faults),
      subject_(subject),
      lookups_(std::move(lookups)),
      router_(spec),
      ledger_(spec, recorder, clock),
      ids_(seed) {}

Exchange& Dispatcher::enter(const ConnectionInfo& info, ParsedRequest& parsed, Duration start) {
  const auto [route, tied] = router_.find(info.upstream, parsed);
  if (tied && errors_.empty()) {
    errors_.push_back(fmt::format(
        "{} {} fits the routes {} and {} equally well. Give one of them a further `match` condition",
        parsed.method(), parsed.path(), route->name, tied->name));
  }
  parsed.set_route(route);
  Exchange known{.connection = info.connection,
                 .upstream = spec_.upstreams[info.upstream].name,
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
  if (route && !route->ref.empty() && known.ref.empty() && says_something && recorder_.takes_warnings()) {
    recorder_.warn(fmt::format("a request to {} had no value for its ref, {}", route->name, route->ref));
  }
  known.detail.restarts = subject_.restarts_of(known.call);
  if (!route || !route->optional) subject_.count_request(known.call);
  if (info.bad_certificate) note_fault(known, *info.bad_certificate, subject_);
  return recorder_.open(std::move(known), parsed, clock_.calendar());
}

void Dispatcher::dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                          int& id) {
  ParsedRequest parsed(request);
  Exchange& exchange = enter(info, parsed, start);
  id = exchange.id;
  PendingRequest pending{.info = info, .parsed = parsed, .exchange = id, .id = ids_.next()};
  const bool proxied = passes_on(info.upstream);
  if (!parsed.route() && !proxied) {
    recorder_.transcribe_request(id, parsed);
    return sender.send(not_found(pending));
  }

  FaultContext context = context_of(pending);
  if (!info.bad_certificate && subject_.meets_faults(exchange.call))
    pending.rule = faults_.choose(info.upstream, parsed.route(), exchange, context);
  if (pending.rule) note_fault(exchange, *pending.rule, subject_);
  recorder_.transcribe_request(id, parsed);
  if (proxied && pending.commit() == Duration::zero()) return pass_on(pending, &sender);
  if (proxied && pending.commit()) pass_on(pending, nullptr);
  Delivery good = good_delivery(pending, context);
  context.has_body =
      good.reply && parsed.method() != "HEAD" && allows_body(good.reply->status) && !good.reply->body.empty();
  sender.send(shaped(pending, std::move(good), context));
}

void Dispatcher::abandoned(const ConnectionInfo& info, const Request& request, Duration start) {
  ParsedRequest parsed(request);
  const int id = enter(info, parsed, start).id;
  recorder_.transcribe_request(id, parsed);
  recorder_.close(id, Ending::client_left, 0, clock_.now());
}

void Dispatcher::refused(const ConnectionInfo& info, std::string_view why) {
  recorder_.warn(fmt::format("{} turned a request away: {}", spec_.upstreams[info.upstream].name, why));
}

void Dispatcher::finished(int id, Ending ending, int status, Duration at) {
  recorder_.close(id, ending, status, at);
  const Exchange& exchange = recorder_.at(id);
  const auto turn =
      turns_.empty() || id == 0 ? turns_.end() : turns_.find(turn_key(exchange.route, exchange.call));
  if (turn == turns_.end()) return;
  if (!exchange.failed) {
    ++turn->second;
  } else if (exchange.fault.empty() && ending == Ending::replied) {
    recorder_.warn(fmt::format(
        "the `replies` of {} do not move on from a {}, since that attempt fails. For a transient error, "
        "use a [[fault]] with first = 1",
        exchange.route, status));
  }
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

const ReplySpec& Dispatcher::reply_in_turn(const RouteSpec& route, int call) {
  if (route.replies.size() == 1) return route.replies.front();
  return route.replies[std::min(turns_[turn_key(route.name, call)], route.replies.size() - 1)];
}

FaultContext Dispatcher::context_of(const PendingRequest& pending) {
  const RouteSpec* route = pending.parsed.route();
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  const Exchange& exchange = recorder_.at(pending.exchange);
  const ReplySpec* reply = route ? &reply_in_turn(*route, exchange.call) : nullptr;
  const bool mock_streams = reply && (reply->events || (reply->turn && asks_for_stream(pending.parsed)));
  return {.now = clock_.now(),
          .calendar = clock_.calendar(),
          .api = upstream.api,
          .endpoint = route ? std::string_view(route->endpoint) : std::string_view(),
          .streams = mock_streams || (upstream.proxy && !(reply && reply->turn)),
          .request = &pending.parsed,
          .protocol = exchange.detail.request.protocol,
          .lookup = [this, &pending](std::string_view name) -> std::optional<std::string> {
            if (name == "id") return token(pending.id);
            auto value = lookups_.value_of(pending.info.lane, recorder_.at(pending.exchange).call, name);
            return value ? value : pending.parsed.field(name);
          }};
}

/// What the route would answer if nothing went wrong, committed if the fault lets it.
Delivery Dispatcher::good_delivery(const PendingRequest& pending, const FaultContext& context) {
  const auto commit = pending.commit();
  if (!commit && pending.needs() == Needs::nothing) return {};
  const RouteSpec* route = pending.parsed.route();
  if (!route) return {.reply = json_reply(200, R"({"ok":true})")};
  Exchange& exchange = recorder_.at(pending.exchange);
  const ReplySpec& spec = reply_in_turn(*route, exchange.call);
  const bool ours = !passes_on(pending.info.upstream);
  auto decision = ours ? ledger_.decide(pending.parsed, exchange) : Ledger::Decision{};
  exchange.effect = decision.effect;
  exchange.replayed = decision.effect != 0;
  if (decision.shown != 0 && !pending.rule) recorder_.run().effects[decision.shown - 1].found = true;
  if (decision.reply) return {.reply = std::move(decision.reply), .delay = spec.latency};
  Reply reply = render_reply(spec, context.api, pending.parsed, context.lookup);
  if (commit && ours) ledger_.commit(pending.parsed, exchange, reply, token(pending.id), *commit);
  return {.reply = std::move(reply), .delay = spec.latency};
}

Delivery Dispatcher::shaped(const PendingRequest& pending, Delivery good, FaultContext& context) {
  Delivery delivery = pending.needs() == Needs::nothing ? Delivery{} : std::move(good);
  Exchange& exchange = recorder_.at(pending.exchange);
  if (pending.rule) {
    context.commits = pending.commit() == Duration::zero();
    pending.rule->fault->apply(delivery, context, faults_.memory_of(*pending.rule));
    reset_in_place_of_crash(delivery, subject_, recorder_);
    if (delivery.crash) subject_.crash(exchange.call, *delivery.crash);
  }
  delivery.delay += spec_.added_latency;
  if (delivery.reply && delivery.reply->status >= 400) {
    const auto wait = hinted_wait(delivery.reply->headers, context.calendar + delivery.delay);
    if (wait) exchange.retry_at = context.now + delivery.delay + *wait;
    if (pending.rule && pending.parsed.route()) ledger_.keep_error(pending.parsed, exchange, *delivery.reply);
  }
  recorder_.plan(pending.exchange, delivery);
  return delivery;
}

Delivery Dispatcher::not_found(const PendingRequest& pending) {
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  const Exchange& exchange = recorder_.at(pending.exchange);
  const auto asked = exchange.method + " " + exchange.path;
  if (recorder_.takes_warnings() && exchange.transcript) {
    recorder_.warn(fmt::format("{} matched no route of {} and got 404. The nearest is {}", asked,
                               upstream.name, nearest_route(spec_, pending.info.upstream, asked)));
  }
  const auto message = "No route matches " + asked;
  Delivery delivery{.reply = upstream.api ? upstream.api->error(404, message) : error_reply(404, message)};
  recorder_.plan(pending.exchange, delivery);
  return delivery;
}

void Dispatcher::pass_on(const PendingRequest& pending, Sender* sender) {
  const auto forward = forwards_.emplace(forwards_.end(), pending.parsed.request(), pending);
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  const bool reads_body =
      pending.rule || (pending.parsed.route() && pending.parsed.route()->commits_on(pending.parsed.method()));
  real_waits_.asked();
  if (is_write(pending.parsed.method()) && !recorder_.at(pending.exchange).detail.request.only_reads)
    subject_.wrote_for_real = true;
  // Faults and the ledger cannot read a compressed body.
  if (reads_body) set_header(forward->request.head.headers, "Accept-Encoding", "identity");
  const auto shape = [this, forward](Reply reply, bool has_body) {
    FaultContext context = context_of(forward->pending);
    context.has_body = has_body;
    move_dates(reply.headers, clock_.skipped());
    // A 202 or a redirect may ask for a wait too.
    const bool may_hint = reply.status >= 400 || find_header(reply.headers, "Retry-After");
    real_waits_.answered(reply.status,
                         may_hint ? hinted_wait(reply.headers, context.calendar) : std::nullopt);
    return shaped(forward->pending, {.reply = std::move(reply)}, context);
  };
  const auto on_end = [this, forward, &upstream](const std::optional<Reply>& reply,
                                                 std::string_view problem) {
    if (!reply)
      recorder_.warn(fmt::format("the real server behind {} gave no reply: {}", upstream.name, problem));
    if (reply && !forward->pending.rule) recorder_.keep_reply(forward->pending.exchange, *reply);
    if (reply && forward->parsed.route()) {
      ledger_.commit_as_observed(forward->parsed, recorder_.at(forward->pending.exchange), *reply,
                                 token(forward->pending.id));
    }
    forwards_.erase(forward);
  };
  forward->relay.emplace(clock_, sender, pending.needs(), Relay::Handlers{shape, on_end});
  forward->relay->start(network_, *upstream.proxy, forward->request,
                        recorder_.at(pending.exchange).start + pending.commit().value());
}

}  // namespace brownout
