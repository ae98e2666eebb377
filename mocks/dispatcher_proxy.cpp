// The Dispatcher's way for a request whose upstream has a `proxy`.
#include <fmt/format.h>

#include "mocks/dispatcher.hpp"
#include "mocks/http/hints.hpp"

namespace brownout {

Dispatcher::Forward::Forward(Request copy, const PendingRequest& original)
    : request(std::move(copy)),
      parsed(request),
      pending{original.info, parsed, original.exchange, original.rule, original.id, original.slow_link} {
  parsed.set_meaning(original.parsed.meaning());
  parsed.set_api(original.parsed.api());
  parsed.set_route(original.parsed.route());
}

Reply Dispatcher::Forward::decoded(Reply real) const {
  return parsed.api() ? parsed.api()->decoded(std::move(real), parsed) : std::move(real);
}

Delivery Dispatcher::shape_real_reply(const Forward& forward, Reply real, bool has_body) {
  Reply reply = forward.decoded(std::move(real));
  FaultContext context = context_of(forward.pending);
  context.has_body = has_body;
  if (!setup_.shares_clock(forward.pending.info.upstream)) {
    move_dates(reply.headers, clock_.skipped());
    // A 202 or a redirect may ask for a wait too.
    const bool may_hint = reply.status >= 400 || find_header(reply.headers, "Retry-After");
    real_waits_.answered(reply.status,
                         may_hint ? hinted_wait(reply.headers, context.calendar) : std::nullopt);
  }
  return shaped(forward.pending, {.reply = std::move(reply)}, context);
}

void Dispatcher::note_real_reply(Forward& forward, const Reply& real) {
  const Reply reply = forward.decoded(real);
  const PendingRequest& pending = forward.pending;
  // A fault that has changed the body, or cut it off, has left what the client got.
  if (pending.needs() == Needs::head && (!pending.rule || recorder_.at(pending.exchange).detail.reply))
    recorder_.keep_reply(pending.exchange, reply);
  if (forward.hashes) recorder_.keep_hashes(pending.exchange, reply, forward.hashes->finish());
  Exchange& exchange = recorder_.at(pending.exchange);
  exchange.detail.real_status = reply.status;
  recorder_.count_tokens(pending.exchange, reply);
  if (exchange.may_change_server())
    exchange.detail.real_reply = reply.body.substr(0, limits::recorded_field_bytes);
  const RouteSpec* route = forward.parsed.route();
  if (route)
    ledger_.commit_as_observed(forward.parsed, exchange, reply, token(pending.id),
                               forward.relay->status_at());
  const bool may_write = !route || route->catch_all || route->removes_objects() ||
                         (route->resource && route->resource->action != ResourceSpec::Action::list);
  exchange.detail.carried_out = reply.status / 100 == 2 && may_write && exchange.effect == 0 &&
                                exchange.may_change_server() && !exchange.grpc;
}

Origin Dispatcher::origin_for(const PendingRequest& pending) const {
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  Origin origin = *upstream.proxy;
  origin.address = setup_.server_of(spec_, pending.info.upstream);
  if (upstream.server().port == 0) origin.authority = authority_of(origin.address);
  // A URL that the server gave out has its base path already.
  if (upstream.hosts.empty() &&
      find_header(pending.parsed.request().head.headers, "Host") == origin.authority)
    origin.base_path.clear();
  return origin;
}

void Dispatcher::pass_on(const PendingRequest& pending, Sender* sender) {
  const UpstreamSpec& upstream = spec_.upstreams[pending.info.upstream];
  if (const Exchange& exchange = recorder_.at(pending.exchange);
      upstream.is_external() && exchange.may_change_server())
    subject_.write_for_real(setup_, pending.info.upstream, exchange);
  const auto forward = forwards_.emplace(forwards_.end(), pending.parsed.request(), pending);
  forward->origin = origin_for(pending);
  const bool reads_body =
      pending.rule || recorder_.at(pending.exchange).detail.request.asks_model ||
      (pending.parsed.route() && pending.parsed.route()->commits_on(pending.parsed.method()));
  if (upstream.is_started && is_write(pending.parsed.method()))
    recorder_.keep_body(pending.exchange, pending.parsed.body());
  if (pending.rule && pending.rule->fault->ignores_range())
    erase_header(forward->request.head.headers, "Range");
  real_waits_.asked();
  // Faults and the ledger cannot read a compressed body.
  if (reads_body) set_header(forward->request.head.headers, "Accept-Encoding", "identity");
  // The rest of a request goes with its client, who has been answered already.
  if (!sender) forward->request.is_open = false;
  const auto shape = [this, forward](Reply reply, bool has_body) {
    return shape_real_reply(*forward, std::move(reply), has_body);
  };
  const auto on_trailers = [this, forward](const Reply& reply) {
    recorder_.note_real_status(forward->pending.exchange, reply);
  };
  const auto on_end = [this, forward, &upstream](const std::optional<Reply>& reply,
                                                 std::string_view problem) {
    if (reply) note_real_reply(*forward, *reply);
    if (!reply)
      recorder_.warn(fmt::format("the real server behind {} gave no reply: {}", upstream.name, problem));
    forwards_.erase(forward);
  };
  Relay::Handlers handlers{shape, on_end, on_trailers};
  if (setup_.hashes_replies)
    handlers.on_body = [&hashes = forward->hashes.emplace()](auto piece) { hashes.add(piece); };
  forward->relay.emplace(clock_, sender, pending.needs(), std::move(handlers));
  if (setup_.shares_clock(pending.info.upstream)) forward->relay->let_time_be_skipped();
  forward->relay->start(real_servers_, forward->origin, forward->request, pending.info.encrypted,
                        recorder_.at(pending.exchange).start + pending.commit().value());
}

}  // namespace brownout
