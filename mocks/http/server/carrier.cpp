#include "mocks/http/server/carrier.hpp"

namespace brownout {

std::size_t CarriedRequest::set_head(const Reply& reply, std::optional<std::uint64_t> /*length*/) {
  headers = reply.headers;
  return 1;
}

void CarriedRequest::finish(Finish how, Duration /*at*/) {
  if (how != Finish::freeze) ending = how;
  on_news_();
}

Carrier::Carrier(const Setup& setup) : setup_(setup), sender_(&setup.sender), wake_(setup.clock) {
  sender_->attach(*this);
}

void Carrier::carry(Head head, const std::string& body) {
  head.method = "POST";
  const Request request{
      .head = std::move(head), .body = body, .body_bytes = body.size(), .body_digest = digest(body)};
  CarriedRequest& one = carried_.emplace_back(clock(), [this] { wake(); });
  setup_.handler.dispatch(setup_.info, request, clock().now(), one.sender_, one.exchange_);
}

void Carrier::settle(Carried::iterator request, Ending ending) {
  const bool has_got_head = ending == Ending::replied || !request->is_whole();
  setup_.handler.finished(request->exchange_, ending, has_got_head ? request->status() : 0, clock().now());
  carried_.erase(request);
}

void Carrier::detach() {
  sender_ = nullptr;
  wake();
}

void Carrier::wake() {
  wake_.set(Duration::min(), [this] {
    if (sender_) return pass_on_replies();
    while (!carried_.empty()) settle(carried_.begin(), Ending::client_left);
    const auto on_end = setup_.on_end;
    on_end(this);
  });
}

}  // namespace brownout
