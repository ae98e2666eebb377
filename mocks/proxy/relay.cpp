#include "mocks/proxy/relay.hpp"

#include "core/base/strings.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// Enough of a reply to find its `id` in.
constexpr std::size_t bytes_for_the_ledger = 64 << 10;

}  // namespace

Relay::Relay(Clock& clock, Sender* sender, Needs needs, Handlers handlers)
    : clock_(clock), sender_(sender), needs_(needs), handlers_(std::move(handlers)), alarm_(clock) {
  if (sender_) sender_->attach(*this);
}

Relay::~Relay() {
  if (fetch_) clock_.release();
}

void Relay::start(Network& network, const Origin& origin, const Request& request, Duration at) {
  head_only_ = request.head.method == "HEAD";
  alarm_.set(at, [this, &network, &origin, &request] {
    Fetch::Handlers handlers{[this](Head& head) { on_head(head); }, [this](auto piece) { on_body(piece); },
                             [this](FetchError error, auto why) { finish(error, why); }};
    fetch_ = std::make_unique<Fetch>(network, origin, origin.tls ? system_client_context() : nullptr, request,
                                     std::move(handlers));
    clock_.hold();
  });
}

void Relay::resume() { fetch_->pause(false); }

void Relay::detach() {
  sender_ = nullptr;
  if (!fetch_) return;
  resume();
  // Nobody wants the rest of a stream or of a download, and a server that never answers must not keep the
  // run waiting.
  const auto patience = reply_ ? std::chrono::seconds{1} : std::chrono::seconds{10};
  const bool enough = reply_ && (reply_->streamed || reply_->body.size() >= bytes_for_the_ledger);
  alarm_.set(clock_.now() + (enough ? Duration::zero() : patience),
             [this] { finish(FetchError::broken, "no reply came"); });
}

void Relay::on_head(Head& head) {
  erase_hop_headers(head.headers);
  length_ = head.length;
  if (head_only_ && length_) head.headers.emplace_back("Content-Length", std::to_string(*length_));
  const bool events =
      lower(find_header(head.headers, "Content-Type").value_or("")).starts_with("text/event-stream");
  reply_ = Reply{.status = head.status, .headers = std::move(head.headers), .streamed = events};
  if (events) length_.reset();
  if (sender_ && (needs_ == Needs::head || head_only_)) stream_from_here();
}

void Relay::stream_from_here() {
  streaming_ = true;
  const bool has_body = !head_only_ && allows_body(reply_->status) && length_ != 0;
  Delivery delivery = handlers_.shape(*reply_, has_body);
  const bool same_body = needs_ == Needs::head || head_only_;
  same_body ? sender_->begin(std::move(delivery), length_) : sender_->send(std::move(delivery));
}

void Relay::on_body(std::string_view piece) {
  const bool gathering = sender_ && !streaming_ && needs_ == Needs::body;
  const auto room = gathering ? limits::body_in_memory : bytes_for_the_ledger;
  if (reply_->body.size() < room) reply_->body += piece;
  if (!sender_) return;
  if (!streaming_) {
    // A fault that rewrites the body makes do with what fits in memory.
    if (reply_->body.size() >= room) stream_from_here();
    return;
  }
  sender_->feed(piece);
  if (sender_ && sender_->congested()) fetch_->pause(true);
}

void Relay::finish(FetchError error, std::string_view why) {
  const std::string problem(reply_ ? "" : why);
  if (sender_ && streaming_) {
    sender_->end(error == FetchError::none);
  } else if (sender_) {
    Reply reply = reply_ ? *reply_ : error_reply(502, "The real server could not be reached: " + problem);
    sender_->send(handlers_.shape(std::move(reply), !head_only_));
  }
  const auto on_end = std::move(handlers_.on_end);
  const auto reply = std::move(reply_);
  on_end(reply, problem);
}

}  // namespace brownout
