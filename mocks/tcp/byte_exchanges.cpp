#include "mocks/tcp/byte_exchanges.hpp"

#include <fmt/format.h>

#include "mocks/faults/strike.hpp"
#include "mocks/limits.hpp"
#include "mocks/tcp/statements.hpp"

namespace brownout {

const RouteSpec& ByteExchanges::route_of(std::size_t upstream) const {
  return *std::ranges::find(spec_.routes, upstream, &RouteSpec::upstream);
}

ByteExchange ByteExchanges::open(const ConnectionInfo& info, std::optional<int> last_call, const Said& said,
                                 std::string_view bytes) {
  const Duration now = clock_.now();
  if (!subject_.has_started) return {.start = now};
  NamedBytes named = name_bytes(said, bytes);
  const int named_call = call_of_(info.lane, bytes);
  // Where calls are mixed, a COMMIT goes with the statement before it.
  const bool goes_on = named_call == 0 && named.sent.purpose != Purpose::begin;
  Exchange known{.call = goes_on ? last_call.value_or(0) : named_call,
                 .connection = info.connection,
                 .upstream = spec_.upstreams[info.upstream].name,
                 .route = route_of(info.upstream).name,
                 .method = named.name,
                 .start = now,
                 .skipped = clock_.skipped()};
  // Only then may a pool repeat it by itself, on another connection.
  known.reused = last_call && last_call != known.call;
  known.detail.restarts = subject_.restarts_of(known.call);
  // A short password could be worked out from its digest.
  if (named.sent.purpose != Purpose::sign_in && said.passwords.empty()) {
    known.body_digest = digest(bytes);
    known.detail.request.fields.push_back({.name = "bytes", .value = known.body_digest, .in_body = true});
  }
  known.detail.sent = std::make_shared<SentBytes>(std::move(named.sent));
  const Exchange& exchange = recorder_.open(std::move(known));
  if (setup_.holds_request) setup_.holds_request(exchange, info.client_port);
  return {.id = exchange.id, .call = exchange.call, .start = now};
}

bool ByteExchanges::add(ByteExchange& exchange, std::size_t upstream, const Said& said,
                        std::string_view bytes) {
  for (const auto& password : said.passwords) recorder_.secrets().learn(password);
  if (exchange.id == 0) return false;
  Exchange& recorded = recorder_.at(exchange.id);
  const bool continues = std::exchange(recorded.body_bytes, recorded.body_bytes + bytes.size()) > 0;
  if (exchange.rule || !subject_.meets_faults(exchange.call)) return false;
  exchange.tail += bytes;
  FaultContext context{.now = clock_.now(), .has_body = false, .sent = exchange.tail, .continues = continues};
  exchange.rule = faults_.choose(upstream, &route_of(upstream), recorded, context);
  if (!exchange.rule) {
    exchange.tail.erase(0, exchange.tail.size() - std::min(exchange.tail.size(), limits::when_sent_bytes));
    return false;
  }
  note_fault(recorded, *exchange.rule, subject_);
  if (!route_of(upstream).optional) subject_.count_request(exchange.call);
  apply_fault(*exchange.rule, exchange.delivery, context, faults_.memory_of(*exchange.rule));
  reset_in_place_of_crash(exchange.delivery, subject_, recorder_);
  recorder_.plan(exchange.id, exchange.delivery);
  return true;
}

void ByteExchanges::reaches_server(const ByteExchange& exchange, std::size_t upstream) {
  skipped_at_last_send_ = clock_.skipped();
  if (exchange.id == 0) return;
  const Exchange& recorded = recorder_.at(exchange.id);
  if (spec_.upstreams[upstream].is_external() && recorded.may_change_server())
    subject_.write_for_real(setup_, upstream, recorded);
  recorded.detail.sent->reached_server = true;
}

void ByteExchanges::crash(const ByteExchange& exchange) const {
  if (exchange.delivery.crash) subject_.crash(exchange.call, *exchange.delivery.crash);
}

void ByteExchanges::close(const ByteExchange& exchange, Ending ending) {
  if (exchange.id != 0) recorder_.close(exchange.id, ending, 0, clock_.now());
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
