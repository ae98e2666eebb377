#include "mocks/http/url.hpp"

#include <boost/url/parse.hpp>

#include "core/base/strings.hpp"

namespace brownout {

namespace urls = boost::urls;

std::optional<Origin> parse_origin(std::string_view url) {
  const auto parsed = urls::parse_uri(url);
  if (!parsed || parsed->encoded_host().empty()) return std::nullopt;
  if (parsed->has_userinfo() || parsed->has_query() || parsed->has_fragment()) return std::nullopt;
  const bool tls = parsed->scheme_id() == urls::scheme::https;
  if (!tls && parsed->scheme_id() != urls::scheme::http) return std::nullopt;
  const std::uint16_t usual_port = tls ? 443 : 80;
  const std::uint16_t port = parsed->has_port() ? parsed->port_number() : usual_port;
  if (port == 0) return std::nullopt;
  Origin origin{.address = {parsed->host_address(), port},
                .tls = tls,
                .authority = std::string(parsed->encoded_host_and_port()),
                .base_path = std::string(parsed->encoded_path())};
  while (origin.base_path.ends_with('/')) origin.base_path.pop_back();
  return origin;
}

std::optional<Address> parse_tcp_address(std::string_view url) {
  const auto parsed = urls::parse_uri(url);
  if (!parsed || !iequals(std::string(parsed->scheme()), "tcp") || parsed->encoded_host().empty() ||
      parsed->port_number() == 0)
    return std::nullopt;
  if (parsed->has_userinfo() || parsed->has_query() || parsed->has_fragment() ||
      parsed->encoded_path().size() > 1)
    return std::nullopt;
  return Address{parsed->host_address(), parsed->port_number()};
}

std::optional<HostAndTarget> split_url(std::string_view url) {
  url = url.substr(0, url.find('#'));
  const auto scheme = url.find("://");
  const auto end =
      scheme == std::string_view::npos ? 0 : std::min(url.find_first_of("/?", scheme + 3), url.size());
  const auto server = urls::parse_uri(url.substr(0, end));
  if (!server || server->encoded_host().empty() ||
      (server->scheme_id() != urls::scheme::http && server->scheme_id() != urls::scheme::https))
    return std::nullopt;
  return HostAndTarget{server->host_address(),
                       (url.substr(end).starts_with('/') ? "" : "/") + std::string(url.substr(end)),
                       server->has_port() ? server->port_number() : urls::default_port(server->scheme_id())};
}

std::string authority_of(const Address& address) {
  const bool v6 = address.host.find(':') != std::string::npos;
  return (v6 ? "[" + address.host + "]" : address.host) + ":" + std::to_string(address.port);
}

std::string origin_form(std::string_view target) {
  if (target.starts_with('/')) return std::string(target);
  const auto parsed = urls::parse_uri(target);
  if (!parsed || !parsed->has_authority()) return "/" + std::string(target);
  const std::string rest(parsed->encoded_target());
  return rest.starts_with('/') ? rest : "/" + rest;
}

std::string_view path_ending(std::string_view target) {
  const auto path = target.substr(0, target.find('?'));
  const auto before_last = path.substr(0, path.rfind('/')).rfind('/');
  return before_last == std::string_view::npos ? path : path.substr(before_last);
}

}  // namespace brownout
