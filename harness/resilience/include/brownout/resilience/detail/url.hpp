#pragma once

#include <optional>
#include <string>
#include <string_view>

// Where a request goes. What throws here leaves the URL out of its message, since that may hold a credential.
namespace brownout::resilience::detail {

struct Url {
  bool secure = false;
  std::string authority;  ///< as the Host header has it
  std::string host;       ///< an IPv6 address is without its brackets
  std::string port;
  std::string target;

  std::string text() const { return (secure ? "https://" : "http://") + authority + target; }
};

/// Throws std::invalid_argument.
Url parse_url(std::string_view text);

/// The URL that a Location header means. Throws std::invalid_argument.
Url resolve_reference(const Url& base, std::string_view reference);

bool is_ip_address(const std::string& host);

struct Proxy {
  std::string text;  ///< as it was given
  std::string scheme;
  std::string host;
  std::string port;
  std::string credentials;  ///< "user:password", if it has a user
};

/// The chosen proxy, or else that of the variables that curl reads. Throws std::invalid_argument.
std::optional<Proxy> proxy_for(const Url& url, const std::optional<std::string>& chosen);

}  // namespace brownout::resilience::detail
