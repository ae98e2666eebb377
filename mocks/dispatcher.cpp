#include "mocks/dispatcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "mocks/apis/api.hpp"
#include "mocks/apis/completion.hpp"
#include "mocks/limits.hpp"
#include "mocks/replies.hpp"
#include "mocks/spelling.hpp"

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

Dispatcher::Forward::Forward(Request copy, const Passage& original)
    : request(std::move(copy)),
      arrival(request),
      passage{original.entrance, arrival, original.exchange, original.rule, original.id} {
  arrival.set_route(original.arrival.route());
}

Dispatcher::Dispatcher(const MockSpec& spec, Clock& clock, Network& network, Recorder& recorder,
                       FaultPlan& faults, std::uint64_t seed, Surroundings surroundings)
    : spec_(spec),
      clock_(clock),
      network_(network),
      recorder_(recorder),
      faults_(faults),
      surroundings_(std::move(surroundings)),
      router_(spec),
      ledger_(spec, recorder, clock),
      ids_(seed) {}

Exchange& Dispatcher::enter(const Entrance& entrance, Arrival& arrival, Duration start) {
  const auto [route, tied] = router_.find(entrance.upstream, arrival);
  if (tied && errors_.empty()) {
    errors_.push_back(fmt::format(
        "{} {} fits the routes {} and {} equally well. Give one of them a further `match` condition",
        arrival.method(), arrival.path(), route->name, tied->name));
  }
  arrival.set_route(route);
  Exchange known{.connection = entrance.connection,
                 .upstream = spec_.upstreams[entrance.upstream].name,
                 .ref = route ? arrival.name_from(route->ref) : "",
                 .start = start,
                 .reused = entrance.reused};
  known.call = surroundings_.call_of(entrance.lane, known.ref, arrival.request());
  known.undoes = route ? ledger_.target_of(arrival, known.call) : 0;
  if (known.call == 0 && known.undoes != 0) {
    known.call = recorder_.at(recorder_.run().effects[known.undoes - 1].exchange).call;
  }
  // A retry that lost its body has lost its ref with it, and `same_request` tells of that.
  const bool says_something = !arrival.request().body.empty() || !arrival.query().empty();
  if (route && !route->ref.empty() && known.ref.empty() && says_something && recorder_.takes_warnings()) {
    recorder_.warn(fmt::format("a request to {} had no value for its ref, {}", route->name, route->ref));
  }
  if (entrance.bad_certificate) known.fault = "certificate";
  return recorder_.open(std::move(known), arrival);
}

void Dispatcher::dispatch(const Entrance& entrance, const Request& request, Duration start, Sender& sender,
                          int& id) {
  Arrival arrival(request);
  Exchange& exchange = enter(entrance, arrival, start);
  id = exchange.id;
  Passage passage{.entrance = entrance, .arrival = arrival, .exchange = id, .id = ids_.next()};
  const bool proxied = passes_on(entrance.upstream);
  if (!arrival.route() && !proxied) return sender.send(not_found(passage));

  Occasion occasion = occasion_of(passage);
  if (!entrance.bad_certificate)
    passage.rule = faults_.choose(entrance.upstream, arrival.route(), exchange, occasion);
  if (passage.rule) exchange.fault = passage.rule->kind;
  if (proxied && passage.commit() == Duration::zero()) return pass_on(passage, &sender);
  if (proxied && passage.commit()) pass_on(passage, nullptr);
  Delivery good = good_delivery(passage, occasion);
  occasion.has_body = good.reply && arrival.method() != "HEAD" && allows_body(good.reply->status) &&
                      !good.reply->body.empty();
  sender.send(shaped(passage, std::move(good), occasion));
}

void Dispatcher::abandoned(const Entrance& entrance, const Request& request, Duration start) {
  Arrival arrival(request);
  recorder_.close(enter(entrance, arrival, start).id, Ending::client_left, 0, clock_.now());
}

void Dispatcher::refused(const Entrance& entrance, std::string_view why) {
  recorder_.warn(fmt::format("{} turned a request away: {}", spec_.upstreams[entrance.upstream].name, why));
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
        "the `replies` of {} do not move on from a {}, since that attempt fails. For an error that passes, "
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

Occasion Dispatcher::occasion_of(const Passage& passage) {
  const RouteSpec* route = passage.arrival.route();
  const UpstreamSpec& upstream = spec_.upstreams[passage.entrance.upstream];
  const Exchange& exchange = recorder_.at(passage.exchange);
  const ReplySpec* reply = route ? &reply_in_turn(*route, exchange.call) : nullptr;
  const bool mock_streams = reply && (reply->events || (reply->turn && asks_for_stream(passage.arrival)));
  return {.now = clock_.now(),
          .calendar = clock_.calendar(),
          .api = upstream.api,
          .endpoint = route ? std::string_view(route->endpoint) : std::string_view(),
          .streams = mock_streams || (upstream.proxy && !(reply && reply->turn)),
          .lookup = [this, &passage](std::string_view name) -> std::optional<std::string> {
            if (name == "id") return token(passage.id);
            auto value =
                surroundings_.value_of(passage.entrance.lane, recorder_.at(passage.exchange).call, name);
            return value ? value : passage.arrival.field(name);
          }};
}

/// What the route would answer if nothing went wrong, committed if the fault lets it.
Delivery Dispatcher::good_delivery(const Passage& passage, const Occasion& occasion) {
  const auto commit = passage.commit();
  if (!commit && passage.needs() == Needs::nothing) return {};
  const RouteSpec* route = passage.arrival.route();
  if (!route) return {.reply = json_reply(200, R"({"ok":true})")};
  Exchange& exchange = recorder_.at(passage.exchange);
  const ReplySpec& spec = reply_in_turn(*route, exchange.call);
  const bool ours = !passes_on(passage.entrance.upstream);
  auto ruling = ours ? ledger_.rule(passage.arrival, exchange) : Ledger::Ruling{};
  exchange.effect = ruling.effect;
  exchange.replayed = ruling.effect != 0;
  if (ruling.reply) return {.reply = std::move(ruling.reply), .delay = spec.latency};
  Reply reply = render_reply(spec, occasion.api, passage.arrival, occasion.lookup);
  if (commit && ours) ledger_.commit(passage.arrival, exchange, reply, token(passage.id), *commit);
  return {.reply = std::move(reply), .delay = spec.latency};
}

Delivery Dispatcher::shaped(const Passage& passage, Delivery good, Occasion& occasion) {
  Delivery delivery = passage.needs() == Needs::nothing ? Delivery{} : std::move(good);
  Exchange& exchange = recorder_.at(passage.exchange);
  if (passage.rule) passage.rule->fault->strike(delivery, occasion, faults_.memory_of(*passage.rule));
  if (delivery.reply && delivery.reply->status >= 400) {
    const auto wait = hinted_wait(delivery.reply->headers, occasion.calendar + delivery.delay);
    if (wait) exchange.retry_at = occasion.now + delivery.delay + *wait;
    if (passage.rule && passage.arrival.route())
      ledger_.keep_error(passage.arrival, exchange, *delivery.reply);
  }
  recorder_.plan(passage.exchange, passage.arrival, delivery);
  return delivery;
}

Delivery Dispatcher::not_found(const Passage& passage) {
  const UpstreamSpec& upstream = spec_.upstreams[passage.entrance.upstream];
  const Exchange& exchange = recorder_.at(passage.exchange);
  const auto asked = exchange.method + " " + exchange.path;
  if (recorder_.takes_warnings() && exchange.transcript) {
    recorder_.warn(fmt::format("{} matched no route of {} and got 404. The nearest is {}", asked,
                               upstream.name, nearest_route(spec_, passage.entrance.upstream, asked)));
  }
  const auto message = "No route matches " + asked;
  Delivery delivery{.reply = upstream.api ? upstream.api->error(404, message) : error_reply(404, message)};
  recorder_.plan(passage.exchange, passage.arrival, delivery);
  return delivery;
}

void Dispatcher::pass_on(const Passage& passage, Sender* sender) {
  const auto forward = forwards_.emplace(forwards_.end(), passage.arrival.request(), passage);
  const UpstreamSpec& upstream = spec_.upstreams[passage.entrance.upstream];
  const bool reads_body = passage.rule || (passage.arrival.route() &&
                                           passage.arrival.route()->commits_on(passage.arrival.method()));
  // Faults and the ledger cannot read a compressed body.
  if (reads_body) set_header(forward->request.head.headers, "Accept-Encoding", "identity");
  const auto shape = [this, forward](Reply reply, bool has_body) {
    Occasion occasion = occasion_of(forward->passage);
    occasion.has_body = has_body;
    return shaped(forward->passage, {.reply = std::move(reply)}, occasion);
  };
  const auto on_end = [this, forward, &upstream](const std::optional<Reply>& reply,
                                                 std::string_view problem) {
    if (!reply)
      recorder_.warn(fmt::format("the real server behind {} gave no reply: {}", upstream.name, problem));
    if (reply && forward->arrival.route()) {
      ledger_.commit_as_observed(forward->arrival, recorder_.at(forward->passage.exchange), *reply,
                                 token(forward->passage.id));
    }
    forwards_.erase(forward);
  };
  forward->relay.emplace(clock_, sender, passage.needs(), Relay::Handlers{shape, on_end});
  forward->relay->start(network_, *upstream.proxy, forward->request,
                        recorder_.at(passage.exchange).start + passage.commit().value());
}

}  // namespace brownout
