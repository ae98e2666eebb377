#include "harness/search/request_traits.hpp"

#include "core/base/percent.hpp"
#include "core/identity/decompress.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/limits.hpp"
#include "mocks/recording/body_hashes.hpp"

namespace brownout {
namespace {

RequestTraits traits_of_bytes(const Exchange& exchange, const World& world) {
  const SentBytes& sent = *exchange.detail.sent;
  const bool is_sql = sent.dialect == Dialect::postgres;
  return {.writes = sent.may_write(),
          .is_bytes = true,
          .restarts = world.restarts(),
          .is_background = exchange.detail.is_background,
          .signs_in_to_sql = is_sql && sent.purpose == Purpose::sign_in,
          .reads_sql = is_sql && sent.purpose == Purpose::read,
          .writes_sql = is_sql && sent.may_write() && !sent.ends_transaction,
          .commits_sql = is_sql && sent.may_write() && (sent.ends_transaction || sent.transaction == 0),
          .writes_redis = sent.dialect == Dialect::redis && sent.may_write()};
}

}  // namespace

Invitations::Invitations(const Reference& reference, const World& world) {
  const auto& exchanges = reference.runs[0].exchanges;
  std::unordered_set<std::string> stated;
  for (const Exchange& exchange : exchanges) {
    add_stated_hashes(percent_decoded(exchange.path), stated);
    if (!exchange.detail.reply) continue;
    add_stated_hashes(*exchange.detail.reply, stated);
    add_stated_hashes(decompressed_start(*exchange.detail.reply, limits::compared_reply_bytes), stated);
  }
  for (const auto& word :
       program_of(world.subject) ? program_of(world.subject)->command.words : std::vector<std::string>{})
    add_stated_hashes(word, stated);
  for (const Exchange& exchange : exchanges) {
    const ExchangeDetail& detail = exchange.detail;
    if (detail.states_own_hash) with_own_hash.insert(detail.identity.content);
    if (std::ranges::any_of(detail.reply_hashes, [&](const auto& hash) { return stated.contains(hash); }))
      with_hash_elsewhere.insert(detail.identity.content);
  }
  for (const Product& product : reference.products) {
    if (product.lineage == Lineage::copy && !reference.file_of(product).is_of_server)
      saved.insert(product.sources.begin(), product.sources.end());
  }
}

void Invitations::add_to(RequestTraits& traits, std::uint64_t content) const {
  if (!traits.has_reply_body) return;
  traits.has_hash_elsewhere = with_hash_elsewhere.contains(content);
  traits.is_verifiable = traits.has_hash_elsewhere || with_own_hash.contains(content);
  traits.is_saved = saved.contains(content);
  traits.may_resume = traits.may_resume && (traits.is_saved || !traits.has_json_reply);
}

RequestTraits traits_of(const RouteSpec& route, const World& world) {
  const UpstreamSpec& upstream = world.mocks.upstreams[route.upstream];
  const bool asks_model = upstream.api && upstream.api->is_model() && !route.catch_all;
  return {.is_bytes = upstream.tcp_server.has_value(),
          .asks_model = asks_model,
          .streams_answer = asks_model,
          .is_turn = route.converses,
          .may_choose_tool = route.converses,
          .may_break_arguments = route.converses,
          .may_go_on = route.converses,
          .follows_failed_tool = route.converses,
          .asks_aws = upstream.api == &aws_api()};
}

RequestTraits traits_of(const Exchange& exchange, const RouteSpec* route, const World& world) {
  if (exchange.is_bytes()) return traits_of_bytes(exchange, world);
  const RequestTraits of_route = route ? traits_of(*route, world) : RequestTraits{};
  const auto& reply = exchange.detail.reply;
  // A body that is too long to keep is a body all the same.
  const bool has_body = exchange.status / 100 == 2 && exchange.status != 204 && exchange.method != "HEAD" &&
                        !exchange.detail.is_message && (!reply || !reply->empty());
  const ModelTurn turn = exchange.detail.turn ? *exchange.detail.turn : ModelTurn{};
  return {
      .writes = route ? exchange.effect != 0 || route->undoes || exchange.detail.carried_out
                      : exchange.may_change_server(),
      .has_credentials = exchange.credentials != 0,
      .has_reply_body = has_body,
      .has_json_reply = has_body && exchange.detail.reply_is_json,
      .has_soft_errors = exchange.detail.request.protocol != Protocol::plain,
      .restarts = world.restarts(),
      .has_items = !exchange.detail.items.empty(),
      .has_session = exchange.detail.has_session,
      .is_http2 = exchange.stream.has_value(),
      .is_grpc = exchange.grpc.has_value(),
      .has_messages = exchange.grpc && exchange.detail.reply_is_stream,
      .asks_model = of_route.asks_model,
      .streams_answer = of_route.asks_model && exchange.detail.reply_is_stream && !exchange.opens_websocket(),
      .is_turn = exchange.detail.turn != nullptr,
      .has_filter = turn.has_filter,
      .may_choose_tool = turn.may_choose_tool,
      .may_break_arguments = turn.needs_arguments && turn.sends_arguments_as_text,
      .may_omit_argument = turn.needs_arguments,
      .may_go_on = turn.may_choose_tool && turn.is_last,
      .follows_failed_tool = turn.may_choose_tool && turn.follows_failed_tool,
      .is_of_tool = exchange.detail.after_turn != 0 && !exchange.detail.turn,
      .is_rpc_write_of_tool = exchange.detail.after_turn != 0 && exchange.effect != 0 &&
                              exchange.detail.request.protocol == Protocol::json_rpc,
      .asks_aws = of_route.asks_aws,
      .accepts_gzip = has_body && exchange.detail.accepts_gzip && !exchange.detail.reply_is_stream,
      .asks_range = exchange.status == 206,
      .may_resume = has_body && exchange.detail.offers_ranges && exchange.method == "GET",
      .is_command = std::holds_alternative<CommandSpec>(world.subject),
      .sends_list = exchange.may_change_server() && !of_route.asks_model &&
                    std::max(exchange.detail.items.size(), exchange.detail.request.items.size()) > 1 &&
                    (exchange.effect != 0 || exchange.detail.carried_out),
      .is_background = exchange.detail.is_background,
      .has_pushed_messages = exchange.opens_websocket()};
}

}  // namespace brownout
