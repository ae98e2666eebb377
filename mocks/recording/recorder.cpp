#include "mocks/recording/recorder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "core/secrets/names.hpp"
#include "core/secrets/redaction.hpp"
#include "mocks/apis/models/usage.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/http/ranges.hpp"
#include "mocks/limits.hpp"
#include "mocks/recording/body_hashes.hpp"
#include "mocks/recording/request_secrets.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_warnings = 20;

/// A long value keeps its beginning and a digest, so that it still compares as it should.
std::string clipped(std::string_view text) {
  if (text.size() <= limits::recorded_field_bytes) return std::string(text);
  return fmt::format("{}...{}", text.substr(0, limits::recorded_field_bytes), token(digest(text)));
}

/// Under load, moving the history and faulting its pages in would cost more than routing does.
void make_room(std::vector<Exchange>& exchanges, std::size_t most) {
  constexpr std::size_t long_history = 1024;
  if (exchanges.size() < long_history || exchanges.size() < exchanges.capacity()) return;
  exchanges.reserve(std::min(exchanges.size() * 12, most));
  constexpr std::size_t huge_page = 2 << 20;
  void* unused = exchanges.data() + exchanges.size();
  std::size_t bytes = (exchanges.capacity() - exchanges.size()) * sizeof(Exchange);
  if (std::align(huge_page, huge_page, unused, bytes))
    madvise(unused, bytes - bytes % huge_page, MADV_HUGEPAGE);
}

GrpcCall grpc_call_of(const Head& head, Duration start) {
  GrpcCall call;
  if (const auto timeout = parse_grpc_timeout(find_header(head.headers, "grpc-timeout").value_or("")))
    call.deadline = std::min(start + *timeout, forever);
  const auto attempts = find_header(head.headers, "grpc-previous-rpc-attempts").value_or("");
  if (is_digits(attempts)) std::from_chars(attempts.begin(), attempts.end(), call.previous_attempts);
  return call;
}

void plan_grpc_status(Exchange& exchange, const Reply& reply) {
  const auto code = grpc_code_of(reply);
  exchange.grpc->code = code ? name_of(*code) : "";
  exchange.detail.planned_status = reply.status;
}

}  // namespace

Recorder::Recorder(std::size_t most_exchanges, bool calls_mixed, bool keeps_replies,
                   const Reference* reference)
    : keeps_replies_(keeps_replies),
      chains_(run_, reference, Chains::Reading::prefer_retry),
      most_exchanges_(most_exchanges) {
  run_.calls_mixed = calls_mixed;
  if (reference) chatter_ = reference->chatter;
}

Exchange& Recorder::admit(Exchange&& known) {
  known.end = last_activity_ = known.start;
  run_.cut_short = run_.cut_short || (!stopped_ && run_.exchanges.size() == most_exchanges_);
  if (run_.cut_short || stopped_) return unrecorded_ = std::move(known);
  known.id = static_cast<int>(run_.exchanges.size()) + 1;
  make_room(run_.exchanges, most_exchanges_);
  return run_.exchanges.emplace_back(std::move(known));
}

void Recorder::link(Exchange& exchange) {
  chains_.link(exchange);
  exchange.detail.chain_for_faults = exchange.chain;
  spend(exchange.path.size() + exchange.query.size() + exchange.key.size() + exchange.ref.size() +
        exchange.detail.request.fields.size() * sizeof(Field) +
        exchange.detail.request.items.size() * sizeof(std::uint64_t));
}

Exchange& Recorder::open(Exchange&& known) {
  Exchange& exchange = admit(std::move(known));
  if (exchange.id != 0) link(exchange);
  return exchange;
}

Exchange& Recorder::open(Exchange&& known, const ParsedRequest& parsed,
                         std::chrono::system_clock::time_point calendar) {
  const Request& request = parsed.request();
  Exchange& exchange = admit(std::move(known));
  if (parsed.route()) exchange.route = parsed.route()->name;
  exchange.method = clipped(parsed.method());
  exchange.path = clipped(parsed.meaning().name.empty() ? parsed.path() : parsed.meaning().name);
  exchange.query = clipped(parsed.query());
  FlatRequest flat = parsed.flattened(calendar);
  exchange.key = clipped(flat.key);
  exchange.detail.request = std::move(flat.fields);
  exchange.ref = clipped(exchange.ref);
  if (request.head.stream != 0) exchange.stream = request.head.stream;
  if (parsed.is_grpc()) exchange.grpc = grpc_call_of(request.head, exchange.start);
  exchange.detail.accepts_gzip =
      find_header(request.head.headers, "Accept-Encoding").value_or("").find("gzip") !=
      std::string_view::npos;
  exchange.body_bytes = request.body_bytes;
  exchange.body_digest = request.body_digest;
  if (exchange.id == 0) return exchange;

  if (const auto credentials = learn_request(secrets_, parsed)) {
    exchange.credentials = credentials_.emplace(credentials, credentials_.size() + 1).first->second;
  }
  link(exchange);
  return exchange;
}

void Recorder::transcribe_request(int id, const ParsedRequest& parsed) {
  Exchange& exchange = at(id);
  // Which of them will be evidence is known only after judging, which drops the others.
  const bool wanted = std::cmp_less_equal(id, limits::transcripts_until_judged) ||
                      (!exchange.fault.empty() && late_transcripts_++ < limits::transcripts_of_late_faults);
  const bool has_room =
      std::cmp_less_equal(id, limits::transcripts_in_run) || transcript_bytes_ < limits::transcript_bytes;
  if (id == 0 || !wanted || !has_room) return;
  const Head& head = parsed.request().head;
  exchange.transcript = std::make_shared<Transcript>(
      transcribe(parsed.method() + " " + head.target, head.headers, parsed.body()));
  transcript_bytes_ += exchange.transcript->request.size();
}

std::shared_ptr<const std::string> Recorder::beginning_of(std::string_view body) {
  // Enough to know a copy of it by.
  constexpr std::size_t least_kept = 128;
  const std::size_t most =
      body.size() > limits::compared_reply_bytes ? limits::compared_reply_bytes / 4 : body.size();
  body = body.substr(0, std::max(std::min(most, room_for_bodies_), least_kept));
  room_for_bodies_ -= std::min(body.size(), room_for_bodies_);
  return std::make_shared<std::string>(body);
}

void Recorder::keep_reply(int id, const Reply& reply) {
  if (keeps_replies_ && reply.status == switching_protocols)
    at(id).detail.reply = beginning_of(WebSocketMessages(reply.content()).lines());
  if (!keeps_replies_ || reply.status / 100 != 2 || is_grpc(reply.headers)) return;
  // A mock makes a body for HEAD too, to know its length.
  at(id).detail.reply = beginning_of(at(id).method == "HEAD" ? "" : reply.content());
  at(id).detail.reply_is_json = is_json(reply);
}

void Recorder::keep_body(int id, std::string_view body) {
  if (keeps_replies_ && !body.empty()) at(id).detail.body = beginning_of(body);
}

void Recorder::keep_hashes(int id, const Reply& reply, std::vector<std::string> hashes) {
  std::unordered_set<std::string> stated;
  for (const auto& [name, value] : reply.headers) {
    // Many an ETag is a hash, but no client may rely on that.
    if (!iequals(name, "ETag")) add_stated_hashes(value, stated);
  }
  ExchangeDetail& detail = at(id).detail;
  detail.states_own_hash =
      std::ranges::any_of(hashes, [&](const auto& hash) { return stated.contains(hash); });
  detail.reply_hashes = std::move(hashes);
}

void Recorder::plan(int id, const Delivery& delivery) {
  Exchange& exchange = at(id);
  exchange.failed = delivery.fails;
  exchange.permanent = delivery.permanent;
  exchange.tolerable = delivery.tolerable;
  if (!delivery.reply) return;
  const Reply& reply = *delivery.reply;
  count_tokens(id, reply);
  exchange.detail.span = span_of(reply, delivery.bytes_sent_of(reply.content().size()));
  exchange.detail.offers_ranges = reply.status == 206 || lists_word(reply.headers, "Accept-Ranges", "bytes");
  exchange.detail.invites_retry = reply.status >= 400 && !delivery.fails && !is_permanent(reply);
  if (const auto location = reply.status / 100 == 3 ? find_header(reply.headers, "Location") : std::nullopt) {
    const std::string target = origin_form(*location);
    exchange.detail.location = clipped(target.substr(0, target.find('?')));
  }
  exchange.detail.reply_is_stream = reply.streamed;
  exchange.detail.may_leave = (delivery.goes_on || reply.status == switching_protocols) && !delivery.fails &&
                              delivery.over == Duration::zero() && delivery.rate == 0;
  if (exchange.grpc) plan_grpc_status(exchange, reply);
  keep_reply(id, reply);
}

void Recorder::count_tokens(int id, const Reply& reply) {
  Exchange& exchange = at(id);
  // The mock knows its own, also where it has used none.
  const bool is_to_be_read = exchange.detail.request.asks_model && reply.status == 200 && !reply.tokens;
  const int tokens =
      is_to_be_read ? tokens_used(reply.content(), exchange.body_bytes) : reply.tokens.value_or(0);
  if (tokens <= exchange.tokens) return;
  tokens_by_call_[exchange.call] += tokens - exchange.tokens;
  exchange.tokens = tokens;
}

std::int64_t Recorder::tokens_in(int call) const {
  const auto found = tokens_by_call_.find(call);
  return found == tokens_by_call_.end() ? 0 : found->second;
}

void Recorder::fail_only_at_cut(int id, Delivery& delivery) {
  const auto set_failed = [this, id](bool failed) {
    at(id).failed = failed;
    at(id).detail.may_leave = !failed;
  };
  set_failed(false);
  delivery.on_sent = [set_failed] { set_failed(true); };
}

void Recorder::transcribe_reply(int id, Delivery& delivery, const GrpcMethod* method) {
  if (!at(id).transcript) return;
  replies_under_way_.try_emplace(id, delivery, method);
  if (!delivery.reply) return;
  for (const auto& [name, value] : delivery.reply->headers) {
    if (is_credential_name(name)) learn_header(secrets_, name, value);
  }
}

void Recorder::note_real_status(int id, const Reply& reply) {
  Exchange& exchange = at(id);
  const auto code = grpc_code_of(reply);
  if (!exchange.grpc || !code || exchange.ending != Ending::open || exchange.failed) return;
  exchange.grpc->code = name_of(*code);
  exchange.detail.planned_status = http_status_for(*code);
  exchange.detail.invites_retry = code != GrpcCode::ok && !is_permanent(reply);
}

void Recorder::close(int id, Ending ending, int status, Duration at) {
  last_activity_ = std::max(last_activity_, at);
  if (id == 0) return;
  Exchange& exchange = this->at(id);
  // The status of a redirect or an error is the answer, and many clients do not wait for its body.
  const bool has_answer = exchange.detail.may_leave ? status != 0 : status >= 300 && exchange.fault.empty();
  exchange.ending = has_answer && ending != Ending::dropped ? Ending::replied : ending;
  exchange.status = exchange.grpc && status != 0 ? exchange.detail.planned_status : status;
  if (exchange.grpc && exchange.ending != Ending::replied) exchange.grpc->code.clear();
  exchange.end = at;
  exchange.failed = exchange.failed || exchange.ending != Ending::replied || exchange.detail.invites_retry;
  exchange.detail.opened_by_its_end = static_cast<int>(run_.exchanges.size());
  if (status == 0) {
    exchange.retry_at.reset();
    exchange.permanent = false;
  }
  if (const auto reply = replies_under_way_.extract(id)) {
    exchange.transcript->reply = reply.mapped().text(exchange, ending);
    transcript_bytes_ += exchange.transcript->reply.size();
  }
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

}  // namespace brownout
