#include "mocks/tcp/byte_exchanges.hpp"

#include <fmt/format.h>

#include "core/identity/chatter.hpp"
#include "mocks/faults/strike.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// What `when_sent` sees. A statement is in the bytes that run it, and not in those that prepare it. A COMMIT
/// of nothing is a poller's.
std::string text_of(const Said& said, const SentBytes& sent) {
  const bool commits_nothing = sent.ends_transaction && sent.purpose == Purpose::housekeeping;
  return said.only_prepares || commits_nothing ? "" : said.prepared + said.bytes;
}

void describe_content(Exchange& exchange, const Said& said, SentBytes& sent) {
  sent.keywords = keywords_in(text_of(said, sent).substr(0, limits::first_piece_bytes));
  for (const std::string& word : sent.keywords) {
    if (sent.keyword.empty() && iequals(word, exchange.method)) sent.keyword = word;
  }
  // A short password could be worked out from its digest.
  if (sent.purpose == Purpose::sign_in || !said.passwords.empty()) return;
  exchange.body_digest = said.content != 0    ? said.content
                         : said.only_prepares ? sent.shape
                                              : digest(said.bytes);
  auto& fields = exchange.detail.request.fields;
  if (!said.statements.empty())
    fields.push_back({.name = "statement", .value = sent.shape, .role = FieldRole::action});
  fields.push_back({.name = "bytes", .value = exchange.body_digest, .in_body = true});
}

}  // namespace

const RouteSpec& ByteExchanges::route_of(std::size_t upstream) const {
  return *std::ranges::find(spec_.routes, upstream, &RouteSpec::upstream);
}

ByteExchange ByteExchanges::open(ByteConnection& connection, const Said& said) {
  const ConnectionInfo& info = connection.info;
  const auto sent = std::make_shared<SentBytes>(SentBytes{.dialect = connection.dialect});
  const std::string_view name = connection.transaction.describe(said, sent, transactions_);
  if (said.listens) with_listeners_.insert(info.upstream);
  if (!subject_.has_started || said.is_formality) return {.start = clock_.now(), .sent = sent};
  const int named_call = call_of_(info.lane, said.bytes);
  // Where calls are mixed, a COMMIT goes with the statement before it.
  const bool goes_on = named_call == 0 && sent->purpose != Purpose::begin;
  Exchange known{.call = goes_on ? connection.last_call.value_or(0) : named_call,
                 .connection = info.connection,
                 .upstream = spec_.upstreams[info.upstream].name,
                 .route = route_of(info.upstream).name,
                 .method = std::string(name),
                 .start = clock_.now(),
                 .skipped = clock_.skipped()};
  // Only then may a pool repeat it by itself, on another connection.
  known.reused = connection.last_call && connection.last_call != known.call;
  connection.last_call = known.call;
  known.detail.restarts = subject_.restarts_of(known.call);
  known.detail.is_background = subject_.is_in_background();
  known.detail.may_leave = said.blocks.has_value();
  known.detail.sent = sent;
  describe_content(known, said, *sent);
  const Exchange& exchange = recorder_.open(std::move(known));
  if (setup_.holds_request) setup_.holds_request(exchange, info.client_port);
  using enum FaultContext::Poll;
  return {.id = exchange.id,
          .call = exchange.call,
          .start = exchange.start,
          .sent = sent,
          .poll = has_shape_of(recorder_.chatter(), exchange) ? chatter
                  : sent->purpose == Purpose::take            ? pop
                                                              : none};
}

bool ByteExchanges::choose_fault(ByteExchange& exchange, const ConnectionInfo& info, const Exchange& seen,
                                 FaultContext context) {
  if (!subject_.meets_faults(exchange.call)) return false;
  const RouteSpec& route = route_of(info.upstream);
  context.now = clock_.now();
  context.has_body = false;
  context.sent = exchange.tail;
  context.statement = exchange.sent.get();
  context.poll = exchange.poll;
  exchange.rule = faults_.choose(info.upstream, &route, seen, context);
  if (!exchange.rule) return false;
  note_fault(recorder_.at(exchange.id), *exchange.rule, subject_);
  if (!route.optional) subject_.count_request(exchange.call);
  apply_fault(*exchange.rule, exchange.delivery, context, faults_.memory_of(*exchange.rule));
  aim_crash(exchange.delivery, info, subject_, recorder_);
  recorder_.plan(exchange.id, exchange.delivery);
  return true;
}

bool ByteExchanges::add(ByteExchange& exchange, const ByteConnection& connection, const Said& said) {
  for (const auto& password : said.passwords) recorder_.secrets().learn(password);
  if (!said.cancels.empty() && slow_statements.contains(said.cancels))
    slow_statements.extract(said.cancels).mapped()();
  if (exchange.id == 0) return false;
  Exchange& recorded = recorder_.at(exchange.id);
  const bool continues = std::exchange(recorded.body_bytes, recorded.body_bytes + said.bytes.size()) > 0;
  if (exchange.rule) return false;
  exchange.tail.erase(0, exchange.tail.size() - std::min(exchange.tail.size(), limits::when_sent_bytes));
  exchange.tail += text_of(said, *exchange.sent);
  return choose_fault(exchange, connection.info, recorded, {.continues = continues});
}

void ByteExchanges::add_lost(ByteConnection& connection, const Said& said, const ByteExchange& struck) {
  if (said.is_goodbye || said.continues || struck.id == 0) return;
  ByteExchange lost = open(connection, said);
  Exchange& recorded = recorder_.at(lost.id);
  recorded.fault = struck.rule->kind;
  recorded.symptom = Symptom::dropped;
  recorded.body_bytes = said.bytes.size();
  close(lost, Ending::dropped);
}

void ByteExchanges::reaches_server(const ByteExchange& exchange, ByteConnection& connection) {
  skipped_at_last_send_ = clock_.skipped();
  const std::size_t upstream = connection.info.upstream;
  if (exchange.id != 0 && spec_.upstreams[upstream].is_external() && exchange.sent->may_write())
    subject_.write_for_real(setup_, upstream, recorder_.at(exchange.id));
  connection.transaction.reached_server(exchange.sent);
}

bool ByteExchanges::answered(ByteExchange& exchange, ByteConnection& connection, const Heard& heard,
                             std::string_view bytes) {
  const bool is_chatter = exchange.poll == FaultContext::Poll::chatter;
  connection.transaction.answered(exchange.sent, heard, is_chatter && heard.digest == 0);
  if (exchange.id == 0 || exchange.rule || exchange.is_closed || exchange.poll == FaultContext::Poll::none)
    return false;
  Exchange& recorded = recorder_.at(exchange.id);
  if (heard.digest == 0 || is_beat(recorder_.chatter(), recorded)) return false;
  // A worker began to wait long before the call whose job it gets.
  if (const int call = call_of_(connection.info.lane, bytes))
    connection.last_call = exchange.call = recorded.call = call;
  Exchange seen = recorded;
  seen.start = exchange.start = clock_.now();
  return choose_fault(exchange, connection.info, seen, {.has_answer = true});
}

void ByteExchanges::refuse_after_all(ByteExchange& exchange, ServerError error) {
  exchange.delivery = {.error = std::move(error), .fails = true};
  recorder_.plan(exchange.id, exchange.delivery);
}

void ByteExchanges::crash(const ByteExchange& exchange) const {
  if (exchange.delivery.crash) subject_.crash(exchange.call, *exchange.delivery.crash);
}

void ByteExchanges::close(ByteExchange& exchange, Ending ending) {
  if (exchange.id != 0 && !std::exchange(exchange.is_closed, true))
    recorder_.close(exchange.id, ending, 0, clock_.now());
}

void ByteExchanges::server_failed(std::size_t upstream, std::string_view why) {
  recorder_.warn(
      fmt::format("the real server behind {} could not be reached: {}", spec_.upstreams[upstream].name, why));
}

void ByteExchanges::keep_real_time(std::size_t upstream) {
  if (!subject_.has_started || subject_.is_over || std::exchange(keeps_real_time_, true)) return;
  clock_.hold();
  // Less goes by while a service starts.
  recorder_.run().mistimed = clock_.skipped() > std::chrono::milliseconds{1500};
  recorder_.warn(fmt::format(
      "the subject relies on the clock of the server behind {}, so no time was skipped from then on",
      spec_.upstreams[upstream].name));
}

void ByteExchanges::spoke_after_skip(std::size_t upstream, bool client_left) {
  if (client_left || skipped_at_last_send_ != clock_.skipped())
    clock_.distrust(fmt::format("the server behind {} pauses within its answers, or speaks unasked",
                                spec_.upstreams[upstream].name));
}

}  // namespace brownout
