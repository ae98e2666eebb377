#pragma once

#include <optional>

#include "harness/process/process.hpp"
#include "mocks/http/url.hpp"

namespace brownout {

/// What `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` say, in either case.
class ProxySettings {
 public:
  explicit ProxySettings(Environment environment) : environment_(std::move(environment)) {}

  /// Nothing if it is reached directly, as loopback always is. Throws std::invalid_argument if its proxy is
  /// not one of HTTP.
  std::optional<ForwardProxy> proxy_for(const Origin& origin) const;

 private:
  std::string value_of(const std::string& variable) const;
  bool is_bypassed(const Address& server) const;

  Environment environment_;
};

}  // namespace brownout
