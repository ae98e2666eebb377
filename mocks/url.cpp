#include "mocks/url.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/url.hpp>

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

std::string percent_decoded(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  const auto encoded = urls::make_pct_string_view(text);
  return encoded ? encoded->decode() : std::string(text);
}

Pairs parse_query(std::string_view query) {
  Pairs pairs;
  if (query.empty()) return pairs;
  urls::url holder;
  if (const auto encoded = urls::make_pct_string_view(query)) {
    holder.set_encoded_query(*encoded);
  } else {
    holder.set_query(query);
  }
  urls::encoding_opts plus_is_space;
  plus_is_space.space_as_plus = true;
  for (const auto& parameter : holder.encoded_params()) {
    pairs.emplace_back(parameter.key.decode(plus_is_space), parameter.value.decode(plus_is_space));
  }
  return pairs;
}

}  // namespace brownout
