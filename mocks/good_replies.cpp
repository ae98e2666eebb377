#include "mocks/good_replies.hpp"

#include <fmt/format.h>

#include "mocks/apis/models/model_request.hpp"
#include "mocks/http/ranges.hpp"
#include "mocks/limits.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout {
namespace {

std::uint64_t turn_key(std::string_view route, int call) { return mix(digest(route), call); }

}  // namespace

const ReplySpec& GoodReplies::in_turn(const ApiRequest& request) {
  const RouteSpec& route = *request.parsed.route();
  if (route.replies.size() == 1) return route.replies.front();
  const std::size_t turn = !route.turns_by_conversation ? turns_[turn_key(route.name, request.call)]
                           : request.model              ? request.model->progress().good_turns
                                                        : 0;
  return route.replies[std::min(turn, route.replies.size() - 1)];
}

void GoodReplies::finished(const Exchange& exchange) {
  const auto turn = turns_.empty() || exchange.id == 0 ? turns_.end()
                                                       : turns_.find(turn_key(exchange.route, exchange.call));
  // The replies of Realtime are for the requests within its WebSocket.
  const bool only_carries = exchange.opens_websocket() && exchange.detail.request.only_reads;
  if (turn == turns_.end() || only_carries || !exchange.detail.refusal.empty()) return;
  if (!exchange.failed) {
    ++turn->second;
  } else if (exchange.fault.empty() && exchange.ending == Ending::replied) {
    recorder_.warn(fmt::format(
        "the `replies` of {} do not move on from a {}, since that attempt fails. For a transient error, "
        "use a [[fault]] with first = 1",
        exchange.route, exchange.status));
  }
}

void GoodReplies::begin_rerun() {
  turns_.clear();
  conditions_.expire();
}

Ledger::Decision GoodReplies::decide(const ParsedRequest& parsed, const Exchange& exchange,
                                     const Api* api) const {
  if (const Reply* stored = parsed.route()->catch_all ? conditions_.stored_at(exchange) : nullptr)
    return {*stored};
  Ledger::Decision decision = ledger_.decide(parsed, exchange);
  // A key that is known goes before any condition.
  const auto finding =
      decision.reply ? Conditions::Finding::holds : conditions_.on(parsed, exchange, recorder_.run());
  if (finding == Conditions::Finding::is_false)
    return {usual_error(parsed.route()->tool ? nullptr : api, 412,
                        "The condition of the request no longer holds", parsed)};
  if (finding == Conditions::Finding::was_read_again)
    decision.effect = conditions_.effect_before(parsed, exchange);
  return decision;
}

Reply GoodReplies::commit_batch(const ApiRequest& request, Exchange& exchange, const FaultRule* rule,
                                std::optional<Duration> commit) {
  const RouteSpec& route = *request.parsed.route();
  auto items = items_in(request.parsed);
  if (auto refusal = batch_refusal(request.parsed)) {
    recorder_.warn(
        fmt::format("a request to {} got 400 as from the real service: {}", route.name, refusal->mistake));
    return std::move(refusal->reply);
  }
  if (items.empty()) {
    recorder_.warn(fmt::format("a request to {} had no items where its `batch` says, or over {}, and got 400",
                               route.name, limits::batch_items));
    return error_reply(400, "The batch has no items");
  }
  for (std::size_t place = 0; rule && place < items.size(); ++place)
    items[place].fails = rule->fault->fails_item(place, items.size());
  Reply reply = answer_batch(request, items);
  if (commit) ledger_.commit_items(request.parsed, exchange, reply, items, request.id, *commit);
  return reply;
}

void GoodReplies::carry_out(const ApiRequest& request, Exchange& exchange, Reply& reply,
                            std::optional<Duration> commit) {
  const bool is_stored = request.parsed.route()->resource && request.is_mock && reply.status / 100 == 2;
  Resources::Write write = is_stored ? resources_.serve(request, exchange, reply) : Resources::Write{};
  if (write.repeats != 0 && commit) {
    exchange.effect = write.repeats;
    exchange.replayed = true;
  }
  if (!commit) return;
  ledger_.commit(request.parsed, exchange, reply, write.new_id.value_or(request.id), *commit, write.paths);
  if (!write.apply || exchange.id == 0) return;
  exchange.detail.carried_out = exchange.effect == 0;
  ledger_.land(*commit, exchange.start,
               [apply = std::move(write.apply), effect = exchange.effect] { apply(effect); });
}

Delivery GoodReplies::deliver(const ApiRequest& request, const FaultContext& context, Exchange& exchange,
                              const FaultRule* rule, bool is_mock) {
  const ParsedRequest& parsed = request.parsed;
  const RouteSpec& route = *parsed.route();
  const ReplySpec& spec = in_turn(request);
  const auto commit = !is_mock ? std::nullopt : rule ? rule->commit : Duration::zero();
  auto decision = is_mock ? decide(parsed, exchange, context.api) : Ledger::Decision{};
  exchange.effect = decision.effect;
  exchange.replayed = decision.effect != 0;
  if (decision.shown != 0 && !rule) recorder_.run().effects[decision.shown - 1].found = true;
  Delivery delivery{.reply = std::move(decision.reply), .delay = spec.latency, .fails = decision.fails};
  if (!delivery.reply && route.batch) {
    delivery.reply = commit_batch(request, exchange, rule, commit);
    set_headers(delivery.reply->headers, filled_in(spec.reply, context.lookup).headers);
  } else if (!delivery.reply) {
    delivery.reply = render_reply(spec, context.api, request, context.lookup);
    const bool is_read = context.api || route.effect || (rule && rule->fault->needs() == Needs::body);
    if (is_read) delivery.reply->copy_file_to_body();
    carry_out(request, exchange, *delivery.reply, commit);
    // An API that keeps what is written judges conditions by that.
    const bool is_ours = !spec.by_api || !context.api->stores_bodies();
    if (commit == Duration::zero() && delivery.reply->status / 100 == 2 &&
        ((is_ours && conditions_.note(parsed, exchange)) || route.removes_objects()))
      exchange.detail.carried_out = exchange.effect == 0;
  }
  if (route.ranges && !(rule && rule->fault->ignores_range()))
    narrow_to_range(*delivery.reply, parsed.request().head);
  // Once it is wrapped, its status no longer shows that it asks for another attempt.
  if (route.tool && delivery.reply->status >= 400 && !is_permanent(delivery.reply->status))
    delivery.fails = true;
  if (context.api) context.api->wrap(*delivery.reply, request, rule && rule->fault->needs_stream());
  return delivery;
}

}  // namespace brownout
