// The Dispatcher's way for a reply that stays open, or a request that carries others.
#include "mocks/dispatcher.hpp"
#include "mocks/websocket/feed.hpp"

namespace brownout {

Carrier::Setup Dispatcher::setup_for_carrier(const ConnectionInfo& info, Sender& sender) {
  return {clock_, sender, *this, info, [this](Carrier* ended) { carriers_.erase(ended); }};
}

void Dispatcher::keep(std::unique_ptr<Carrier> carrier) {
  Carrier* key = carrier.get();
  carriers_.emplace(key, std::move(carrier));
}

bool Dispatcher::unpacks(const ConnectionInfo& info, const ParsedRequest& parsed, Sender& sender) {
  if (!parsed.api() || parsed.route() || passes_on(info.upstream) || info.timed_out || info.struck)
    return false;
  auto carrier =
      parsed.api()->unpack(for_api(info.upstream, parsed, 0, mix(info.connection, ++offered_to_carriers_)),
                           setup_for_carrier(info, sender));
  if (!carrier) return false;
  keep(std::move(carrier));
  return true;
}

void Dispatcher::send(const PendingRequest& pending, Delivery delivery, Sender& sender) {
  if (!delivery.reply || delivery.reply->status != switching_protocols)
    return sender.send(std::move(delivery));
  const auto setup = setup_for_carrier(pending.info, sender);
  const auto& feed = pending.parsed.route()->websocket;
  keep(feed ? std::make_unique<Feed>(setup, std::move(delivery), *feed)
            : pending.parsed.api()->converse(for_api(pending), setup, std::move(delivery)));
}

}  // namespace brownout
