#include "harness/record/recording_proxy.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/clocks/peer.hpp"
#include "harness/record/grpc_exchange.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// A stand-in's links would lead the program past the recording, and the scenario to a server that is gone.
Reply with_own_links(Reply reply, const std::string& stand_in_url, const std::string& own_url) {
  if (stand_in_url.empty() || is_grpc(reply.headers)) return reply;
  boost::algorithm::replace_all(reply.body, stand_in_url, own_url);
  for (auto& [name, value] : reply.headers) boost::algorithm::replace_all(value, stand_in_url, own_url);
  return reply;
}

}  // namespace

RecordingProxy::RecordingProxy(Clock& clock, Network& network, Authority& authority,
                               std::map<std::string, Origin> stand_ins, const GrpcApi& grpc, Http2Offer http2)
    : clock_(clock), real_servers_{network}, grpc_(grpc), stand_ins_(std::move(stand_ins)) {
  listener_ = network.listen({}, [this, &authority, http2](std::unique_ptr<Stream> stream) {
    const auto place = connections_.emplace(connections_.end());
    RequestHandler& handler = *this;
    place->emplace(tls_server(std::move(stream), authority.server_context(ConnectFault::none), true, http2),
                   ConnectionInfo{}, handler, clock_, [this, place] { connections_.erase(place); });
  });
}

void RecordingProxy::note(const std::string& what) {
  constexpr std::size_t most_notes = 100;
  if (left_out.size() < most_notes && std::ranges::count(left_out, what) == 0) left_out.push_back(what);
}

void RecordingProxy::refused(const ConnectionInfo&, std::string_view why) {
  note(fmt::format("a connection, since {}. --allow-host lets one that is not HTTP through", why));
}

void RecordingProxy::dispatch(const ConnectionInfo& info, const Request& request, Duration start,
                              Sender& sender, int&) {
  const auto own_url = fmt::format("{}://{}", info.encrypted ? "https" : "http",
                                   find_header(request.head.headers, "Host").value_or(""));
  const auto own = parse_origin(own_url);
  if (!own) return sender.send({error_reply(400, "The request names no host")});
  const auto forward = forwards_.emplace(forwards_.end());
  forward->exchange = {lower(own->address.host), request};
  forward->origin = *own;
  forward->own_url = own_url;
  if (const auto stand_in = stand_ins_.find(forward->exchange.host); stand_in != stand_ins_.end()) {
    Origin& origin = forward->origin = stand_in->second;
    forward->stand_in_url =
        fmt::format("{}://{}{}", origin.tls ? "https" : "http", origin.authority, origin.base_path);
    // A server that is known only by its address is told the name that it stands in for.
    if (origin.address.host == "localhost" || IpAddress::parse(origin.address.host))
      origin.authority = own->authority;
  }
  try {
    forward->origin.via = proxies_.proxy_for(forward->origin);
  } catch (const std::invalid_argument& why) {
    note(why.what());
  }
  set_header(forward->exchange.request.head.headers, "Accept-Encoding", "identity");
  const auto shape = [forward](Reply reply, bool) {
    return Delivery{with_own_links(std::move(reply), forward->stand_in_url, forward->own_url)};
  };
  const auto on_end = [this, forward](const std::optional<Reply>& reply, std::string_view problem) {
    keep(*forward, reply, problem);
    forwards_.erase(forward);
  };
  const auto on_body = [this, forward, start](std::string_view) {
    forward->exchange.length = clock_.now() - start;
  };
  forward->relay.emplace(clock_, &sender, is_grpc(request.head) ? Needs::head : Needs::body,
                         Relay::Handlers{.shape = shape, .on_end = on_end, .on_body = on_body});
  forward->relay->keep_whole_reply();
  forward->relay->start(real_servers_, forward->origin, forward->exchange.request, info.encrypted, start);
}

void RecordingProxy::keep(Forward& forward, const std::optional<Reply>& reply, std::string_view problem) {
  constexpr std::size_t most_exchanges = 20'000;
  constexpr std::size_t most_bytes = 512 << 20;
  const Head& head = forward.exchange.request.head;
  const auto request = fmt::format("{} {}{}", head.method, forward.exchange.host,
                                   clip(head.target.substr(0, head.target.find('?')), 100));
  const auto& via = forward.origin.via;
  const std::string way = via ? " through the proxy " + authority_of(via->address) : "";
  if (!reply) return note(fmt::format("{}, which got no reply{}: {}", request, way, problem));
  if (via && reply->status == 407) return note(fmt::format("{}, which was not let{} (407)", request, way));
  if (seen.size() == most_exchanges || bytes_kept_ > most_bytes)
    return note(fmt::format("all after {} requests or {} MiB", most_exchanges, most_bytes >> 20));
  if (reply->body.size() >= limits::body_in_memory)
    note(fmt::format("the reply to {} beyond {} MiB", request, limits::body_in_memory >> 20));
  bytes_kept_ += reply->body.size() + forward.exchange.request.body.size();
  seen.push_back({forward.exchange.host,
                  {head, forward.exchange.request.body},
                  with_own_links(*reply, forward.stand_in_url, forward.own_url),
                  forward.relay->got_http2(),
                  std::nullopt,
                  forward.relay->server_closed_first(),
                  forward.exchange.length});
  if (const auto lost = is_grpc(head) ? decode_grpc(seen.back(), grpc_) : ""; !lost.empty()) note(lost);
}

}  // namespace brownout
