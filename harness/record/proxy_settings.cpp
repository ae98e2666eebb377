#include "harness/record/proxy_settings.hpp"

#include <algorithm>

#include <boost/asio/ip/network_v4.hpp>
#include <fmt/format.h>

#include "harness/clocks/peer.hpp"
#include "mocks/http/base64.hpp"

namespace brownout {
namespace {

bool is_in_network(const std::string& host, std::string_view network) {
  namespace ip = boost::asio::ip;
  boost::system::error_code bad_address;
  boost::system::error_code bad_network;
  const auto address = ip::make_address_v4(host, bad_address);
  const auto range = ip::make_network_v4(network, bad_network);
  return !bad_address && !bad_network &&
         ip::network_v4(address, range.prefix_length()).network() == range.network();
}

}  // namespace

std::string ProxySettings::value_of(const std::string& variable) const {
  for (const auto& name : {variable, upper(variable)}) {
    if (const auto found = environment_.find(name); found != environment_.end())
      return std::string(trimmed(found->second));
  }
  return "";
}

bool ProxySettings::is_bypassed(const Address& server) const {
  const std::string host = lower(server.host);
  if (host == "localhost" || IpAddress::parse(host).value_or(IpAddress::v4(1)).is_loopback()) return true;
  std::string entries = lower(value_of("no_proxy"));
  std::ranges::replace(entries, ' ', ',');
  return std::ranges::any_of(split(entries, ','), [&](std::string_view entry) {
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const std::string domain = fmt::format(".{}", entry);
    return entry.empty() || ("." + host).ends_with(domain) ||
           fmt::format(".{}:{}", host, server.port).ends_with(domain) || is_in_network(host, entry);
  });
}

std::optional<ForwardProxy> ProxySettings::proxy_for(const Origin& origin) const {
  std::string variable = origin.tls ? "https_proxy" : "http_proxy";
  if (value_of(variable).empty()) variable = "all_proxy";
  std::string url = value_of(variable);
  if (url.empty() || is_bypassed(origin.address)) return std::nullopt;
  if (url.find("://") == std::string::npos) url.insert(0, "http://");
  std::string authorization;
  if (const auto start = url.find("://") + 3, at = url.rfind('@'); at != std::string::npos && at >= start) {
    authorization = "Basic " + to_base64(percent_decoded(url.substr(start, at - start)));
    url.erase(start, at + 1 - start);
  }
  const auto server = parse_origin(url);
  if (!server)
    throw std::invalid_argument(
        fmt::format("the proxy of {}, which is not one of HTTP. Hosts were tried directly", variable));
  return ForwardProxy{server->address, server->tls, authorization};
}

}  // namespace brownout
