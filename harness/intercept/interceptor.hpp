#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/intercept/name_server.hpp"
#include "harness/process/supervisor.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// Decides where a sealed subject's connections go. Each name that it looks up gets an address of its own in
/// 127.0.0.0/8, by which a connection is then known.
class Interceptor {
 public:
  struct Rules {
    std::vector<std::vector<std::string>> taken;  ///< the patterns of each upstream
    std::vector<std::string> allowed;
    std::function<void(std::string)> warn;
    std::string_view advice = "Make that the `host` of an upstream, or add it to `allow_hosts`";
    /// By upstream, the real servers whose own addresses lead to that upstream.
    std::map<std::size_t, Address> servers;
    /// Is told that a name of that upstream is looked up, and gives the fault that meets it.
    std::function<ConnectFault(std::size_t upstream)> on_look_up;
  };

  Interceptor(boost::asio::io_context& io, Rules rules);

  /// `ports` has the port on loopback of each upstream.
  Redirect redirect_to(std::vector<std::uint16_t> ports);
  /// The same for `setup`, `observe` and started servers, which reach the real servers themselves.
  Redirect redirect_helper_to(std::vector<std::uint16_t> ports);
  /// For a subject that is not sealed in: only connections to the real servers go elsewhere.
  Redirect divert_servers_to(std::vector<std::uint16_t> ports);

  /// The names of the connections that were sent to an upstream.
  const std::set<std::string>& reached() const { return reached_; }

 private:
  /// The upstream whose pattern fits best, unless one of the allowed fits better.
  std::optional<std::size_t> upstream_for(const std::string& name) const;
  /// The upstream whose real server that is.
  std::optional<std::size_t> server_at(const Peer& peer) const;
  /// The upstream that has that port of this machine as a host.
  std::optional<std::size_t> local_upstream_at(const Peer& peer) const;
  bool is_allowed(const std::string& name) const;
  void know(const std::string& name, const IpAddress& address);
  NameServer::Answer look_up(const std::string& asked);
  std::optional<Peer> steer(const Peer& peer, const std::vector<std::uint16_t>& ports);

  Rules rules_;
  std::map<IpAddress, std::string> names_;
  std::map<std::string, IpAddress> made_up_;
  std::set<IpAddress> allowed_addresses_;
  std::set<std::string> reached_;
  NameServer name_server_;
};

}  // namespace brownout
