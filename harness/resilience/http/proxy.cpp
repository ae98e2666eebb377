#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include <brownout/resilience/detail/url.hpp>

#include "letters.hpp"

namespace brownout::resilience::detail {
namespace {

std::string_view first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return {};
}

/// The network is an address, or one with the length of its prefix, as in 10.0.0.0/8.
bool is_in_network(const std::string& host, std::string_view network) {
  const int family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  const std::string first(network.substr(0, network.find('/')));
  std::array<unsigned char, sizeof(in6_addr)> ours{};
  std::array<unsigned char, sizeof(in6_addr)> theirs{};
  if (::inet_pton(family, host.c_str(), ours.data()) != 1 ||
      ::inet_pton(family, first.c_str(), theirs.data()) != 1)
    return false;
  std::size_t bits = ours.size() * 8;
  if (first.size() < network.size())
    std::from_chars(network.data() + first.size() + 1, network.data() + network.size(), bits);
  for (std::size_t bit = 0; bit < std::min(bits, ours.size() * 8); ++bit) {
    if (((ours.at(bit / 8) ^ theirs.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool is_in_domain(std::string_view host, std::string_view domain) {
  if (domain.starts_with('.')) domain.remove_prefix(1);
  if (host.size() < domain.size()) return false;
  const std::size_t start = host.size() - domain.size();
  return iequals(host.substr(start), domain) && (start == 0 || host[start - 1] == '.');
}

bool is_exempt(const std::string& host) {
  const auto covers = [&host](std::string_view entry) {
    return entry == "*" || (is_ip_address(host) ? is_in_network(host, entry) : is_in_domain(host, entry));
  };
  return std::ranges::any_of(split(first_variable({"no_proxy", "NO_PROXY"}), ", \t"), covers);
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    auto byte = static_cast<unsigned char>(text.front());
    const std::string_view digits = text.substr(1, 2);
    unsigned char escaped = 0;
    if (byte == '%' && digits.size() == 2 &&
        std::from_chars(digits.data(), digits.data() + digits.size(), escaped, 16).ptr == digits.data() + 2) {
      byte = escaped;
      text.remove_prefix(2);
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

Proxy parse_proxy(std::string_view text) {
  Proxy proxy{.text = std::string(text), .scheme = "http"};
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    proxy.scheme = text.substr(0, end);
    std::ranges::transform(proxy.scheme, proxy.scheme.begin(), to_lower);
    text.remove_prefix(end + 3);
  }
  if (const std::size_t end = text.rfind('@'); end != std::string_view::npos) {
    const std::string_view user = text.substr(0, end);
    proxy.credentials = percent_decoded(user) + (user.find(':') == std::string_view::npos ? ":" : "");
    text.remove_prefix(end + 1);
  }
  try {
    const Url address = parse_url("https://" + std::string(text));
    proxy.host = address.host;
    // These defaults are curl's.
    proxy.port =
        proxy.scheme == "https" || address.authority.ends_with(":" + address.port) ? address.port : "1080";
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("the proxy: ") + error.what());
  }
  return proxy;
}

}  // namespace

std::optional<Proxy> proxy_for(const Url& url, const std::optional<std::string>& chosen) {
  // Not HTTP_PROXY: a CGI program gets that from a header of its caller's.
  const std::string_view text = chosen ? *chosen
                                : url.secure
                                    ? first_variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
                                    : first_variable({"http_proxy", "all_proxy", "ALL_PROXY"});
  if (text.empty() || (!chosen && is_exempt(url.host))) return std::nullopt;
  return parse_proxy(text);
}

}  // namespace brownout::resilience::detail
