#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/percent.hpp"
#include "mocks/http/message.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// A server through which others are reached.
struct ForwardProxy {
  Address address;
  bool tls = false;
  std::string authorization;  ///< the value of Proxy-Authorization, or empty
};

/// A server to send requests to.
struct Origin {
  Address address;
  bool tls = false;
  std::string authority;  ///< for the Host header
  std::string base_path;  ///< without a trailing slash
  std::optional<ForwardProxy> via;
};

/// Nothing unless it is http or https with a host, and with no credentials, query or fragment.
std::optional<Origin> parse_origin(std::string_view url);

/// Nothing unless it is tcp://HOST:PORT, and no more.
std::optional<Address> parse_tcp_address(std::string_view url);

struct HostAndTarget {
  std::string host;
  std::string target;
  std::uint16_t port = 0;
};

/// Nothing unless it is http or https. Its path and query may hold what a strict reader would refuse.
std::optional<HostAndTarget> split_url(std::string_view url);

/// "127.0.0.1:80", "[::1]:80"
std::string authority_of(const Address& address);

/// The path and query of a request's target, which a client that thinks it has a proxy sends as a whole URL.
std::string origin_form(std::string_view target);

/// The last two segments of a target's path, as in "/items/7".
std::string_view path_ending(std::string_view target);

}  // namespace brownout
