#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "harness/draft/traffic.hpp"
#include "harness/record/proxy_settings.hpp"
#include "mocks/grpc/grpc_api.hpp"
#include "mocks/http/server/connection.hpp"
#include "mocks/http/url.hpp"
#include "mocks/net/tls.hpp"
#include "mocks/proxy/relay.hpp"

namespace brownout {

/// Passes each request on to the host that it names, and keeps it with its reply.
class RecordingProxy final : private RequestHandler {
 public:
  /// `stand_ins` has the servers that answer in the place of some hosts.
  RecordingProxy(Clock& clock, Network& network, Authority& authority,
                 std::map<std::string, Origin> stand_ins, const GrpcApi& grpc, Http2Offer http2);

  std::uint16_t port() const { return listener_->port(); }
  /// No real server is still at work.
  bool settled() const { return forwards_.empty(); }
  void note(const std::string& what);

  std::vector<SeenExchange> seen;
  std::vector<std::string> left_out;

 private:
  struct Forward {
    SeenExchange exchange;
    Origin origin;
    std::string own_url;       ///< of the host, as the program knows it
    std::string stand_in_url;  ///< empty if the host itself answers
    std::optional<Relay> relay;
  };

  void dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                int& id) override;
  Duplex duplex(const ConnectionInfo&, const Request& head_only) override {
    return grpc_.duplex(head_only.head.target, true, false);
  }
  void abandoned(const ConnectionInfo&, const Request&, Duration) override {}
  void refused(const ConnectionInfo&, std::string_view why) override;
  void finished(int, Ending, int, Duration) override {}
  bool buffered(std::size_t, std::size_t) override { return true; }
  bool keeps_long_bodies(std::size_t) const override { return true; }

  void keep(Forward& forward, const std::optional<Reply>& reply, std::string_view problem);

  Clock& clock_;
  RealServers real_servers_;
  const GrpcApi& grpc_;
  std::map<std::string, Origin> stand_ins_;
  ProxySettings proxies_{inherited_environment()};
  std::size_t bytes_kept_ = 0;
  std::list<Forward> forwards_;
  std::list<std::optional<Connection>> connections_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace brownout
