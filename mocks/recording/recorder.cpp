#include "mocks/recording/recorder.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/model/credential_names.hpp"
#include "core/model/redaction.hpp"
#include "mocks/limits.hpp"
#include "mocks/recording/request_secrets.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_warnings = 20;

/// A long value keeps its beginning and a digest, so that it still compares as it should.
std::string clipped(std::string_view text) {
  if (text.size() <= limits::recorded_field_bytes) return std::string(text);
  return fmt::format("{}...{}", text.substr(0, limits::recorded_field_bytes), token(digest(text)));
}

std::string transcribe(std::string first_line, const Pairs& headers, std::string_view body) {
  std::string text = std::move(first_line) + "\n";
  for (const auto& [name, value] : headers) {
    text.append(name).append(": ").append(is_credential_name(name) ? "[redacted]" : value).append("\n");
  }
  text.resize(std::min(text.size(), limits::recorded_field_bytes));
  if (!body.empty()) text.append("\n").append(body.substr(0, limits::recorded_field_bytes));
  return body.size() > limits::recorded_field_bytes ? text + "..." : text;
}

}  // namespace

Recorder::Recorder(std::size_t most_exchanges, bool calls_mixed)
    : chains_(run_.exchanges, calls_mixed), most_exchanges_(most_exchanges) {
  run_.calls_mixed = calls_mixed;
}

Exchange& Recorder::open(Exchange known, const ParsedRequest& parsed) {
  const Request& request = parsed.request();
  run_.cut_short = run_.cut_short || run_.exchanges.size() == most_exchanges_;
  Exchange& exchange =
      run_.cut_short ? unrecorded_ = std::move(known) : run_.exchanges.emplace_back(std::move(known));
  if (parsed.route()) exchange.route = parsed.route()->name;
  exchange.method = clipped(parsed.method());
  exchange.path = clipped(parsed.path());
  exchange.query = clipped(parsed.query());
  exchange.key = clipped(parsed.key());
  exchange.ref = clipped(exchange.ref);
  exchange.body_bytes = request.body_bytes;
  exchange.body_digest = request.body_digest;
  exchange.end = last_activity_ = exchange.start;
  if (run_.cut_short) return exchange;

  exchange.id = static_cast<int>(run_.exchanges.size());
  if (const auto credentials = learn_request(secrets_, parsed)) {
    exchange.credentials = credentials_.emplace(credentials, credentials_.size() + 1).first->second;
  }
  chains_.link(exchange, parsed);
  if (run_.exchanges.size() <= limits::transcripts_in_run) {
    exchange.transcript = std::make_shared<Transcript>();
    exchange.transcript->request =
        transcribe(parsed.method() + " " + request.head.target, request.head.headers, request.body);
  }
  spend(exchange.path.size() + exchange.query.size() + exchange.key.size() + exchange.ref.size());
  return exchange;
}

void Recorder::plan(int id, const ParsedRequest& parsed, const Delivery& delivery) {
  Exchange& exchange = at(id);
  exchange.failed = delivery.fails;
  exchange.permanent = delivery.permanent;
  exchange.tolerable = delivery.tolerable;
  if (delivery.permanent) chains_.reject(exchange, parsed);
  if (!delivery.reply) return;
  const Reply& reply = *delivery.reply;
  exchange.tokens = reply.tokens;
  if (exchange.transcript) {
    const auto first_line = fmt::format("{} {}", reply.status, reason_phrase(reply.status));
    exchange.transcript->reply = transcribe(first_line, reply.headers, reply.body);
  }
}

void Recorder::close(int id, Ending ending, int status, Duration at) {
  last_activity_ = at;
  if (id == 0) return;
  Exchange& exchange = this->at(id);
  exchange.ending = ending;
  exchange.status = status;
  exchange.end = at;
  exchange.failed = exchange.failed || ending != Ending::replied || (status >= 400 && !is_permanent(status));
  if (status == 0) {
    exchange.retry_at.reset();
    exchange.permanent = false;
    if (exchange.transcript) exchange.transcript->reply.clear();
  }
  chains_.settle(exchange);
  if (!on_close) return;
  Exchange shown = exchange;
  scrub(shown, secrets_);
  on_close(shown);
}

void Recorder::spend(std::size_t bytes) {
  text_bytes_ += bytes;
  if (text_bytes_ > limits::history_text_bytes) run_.cut_short = true;
}

bool Recorder::takes_warnings() const { return warnings_.size() < most_warnings; }

void Recorder::warn(std::string text) {
  if (takes_warnings() && std::ranges::count(warnings_, text) == 0) warnings_.push_back(std::move(text));
}

std::vector<std::string> Recorder::warnings() const {
  auto all = warnings_;
  for (const auto& [route, fields] : chains_.changing_fields()) {
    all.push_back(fmt::format(
        R"(requests to {} look like retries, but differ in {}. If they are, add ignore = ["{}"] to the route; if not, ref = "{{{{{}}}}}")",
        route, fmt::join(fields, " and "), fmt::join(fields, R"(", ")"), fields.front()));
  }
  return all;
}

}  // namespace brownout
