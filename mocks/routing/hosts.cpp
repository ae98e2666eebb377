#include "mocks/routing/hosts.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <stdexcept>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/http/url.hpp"

namespace brownout {

bool is_localhost(std::string_view name) {
  return is_among(name, {"localhost", "127.0.0.1", "::1", "0.0.0.0"});
}

std::string localhost_at(std::uint16_t port) { return fmt::format("localhost:{}", port); }

std::string parse_host_pattern(std::string_view text) {
  constexpr std::size_t longest = 253;
  std::string pattern = lower(trimmed(text));
  if (pattern.ends_with('.')) pattern.pop_back();
  in6_addr ignored{};
  if (pattern == "*" || inet_pton(AF_INET6, pattern.c_str(), &ignored) == 1) return pattern;
  if (const auto local = parse_origin("http://" + pattern);
      local && is_localhost(local->address.host) &&
      pattern.ends_with(fmt::format(":{}", local->address.port)))
    return localhost_at(local->address.port);
  if (pattern.find_first_of("/:") != std::string::npos)
    throw std::invalid_argument(
        "write only the name, such as api.example.com, with no scheme or path. Only localhost takes a port");
  const std::string_view name = std::string_view(pattern).substr(pattern.starts_with("*.") ? 2 : 0);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.size() > longest || name.starts_with('.') || !std::ranges::all_of(name, is_plain))
    throw std::invalid_argument(
        "write a name in ASCII, such as api.example.com, or *.example.com for all below it");
  return pattern;
}

std::size_t host_fit(std::span<const std::string> patterns, std::string_view name) {
  std::size_t best = 0;
  for (const std::string_view pattern : patterns) {
    if (pattern == name) return std::numeric_limits<std::size_t>::max();
    if (pattern.starts_with('*') && name.ends_with(pattern.substr(1))) best = std::max(best, pattern.size());
  }
  return best;
}

std::string upstream_name_for(std::string_view host) {
  if (host == "*") return "upstream";
  std::string name = host.starts_with('*') ? "any" + std::string(host.substr(1)) : std::string(host);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace brownout
