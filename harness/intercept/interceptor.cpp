#include "harness/intercept/interceptor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/intercept/system_names.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {

namespace {

IpAddress own_address() { return IpAddress::v4(0x7f000001); }

/// In any of the spellings by which a server gives its own address out.
bool is_localhost(const IpAddress& address) {
  return address == own_address() || address == IpAddress::v4(0) ||
         (address.is_loopback() && !address.is_v4());
}

}  // namespace

Interceptor::Interceptor(boost::asio::io_context& io, Rules rules)
    : rules_(std::move(rules)), name_server_(io, [this](const std::string& name) { return look_up(name); }) {
  for (const auto& [name, address] : listed_hosts()) know(name, address);
  for (const auto& patterns : rules_.taken) {
    for (const auto& pattern : patterns) {
      if (const auto address = IpAddress::parse(pattern)) names_[*address] = pattern;
    }
  }
  // Now, so that a slow name server does not hold the run up later.
  for (const auto& pattern : rules_.allowed) {
    if (pattern.starts_with('*')) continue;
    for (const auto& address : real_addresses_of(pattern)) know(pattern, address);
  }
}

std::optional<std::size_t> Interceptor::upstream_for(const std::string& name) const {
  const auto fit = [&](const auto& patterns) { return host_fit(patterns, name); };
  const auto best = std::ranges::max_element(rules_.taken, {}, fit);
  if (fit(*best) == 0 || fit(*best) < fit(rules_.allowed)) return std::nullopt;
  return best - rules_.taken.begin();
}

std::optional<std::size_t> Interceptor::server_at(const Peer& peer) const {
  const auto named = names_.find(peer.address);
  for (const auto& [upstream, server] : rules_.servers) {
    if (!peer.is_tcp || peer.port != server.port) continue;
    if (named != names_.end() && named->second == lower(server.host)) return upstream;
    // An address that stands for another name is not the server's, although it is one of loopback.
    if (named != names_.end() && made_up_.contains(named->second)) continue;
    const auto is_it = [&](const IpAddress& own) {
      return own == peer.address || (is_localhost(own) && is_localhost(peer.address));
    };
    if (std::ranges::any_of(real_addresses_of(server.host), is_it)) return upstream;
  }
  return std::nullopt;
}

std::optional<std::size_t> Interceptor::local_upstream_at(const Peer& peer) const {
  if (!peer.is_tcp || !is_localhost(peer.address)) return std::nullopt;
  const auto taker =
      std::ranges::find_if(rules_.taken, [name = localhost_at(peer.port)](const auto& patterns) {
        return std::ranges::count(patterns, name) > 0;
      });
  return taker == rules_.taken.end() ? std::nullopt
                                     : std::optional<std::size_t>(taker - rules_.taken.begin());
}

bool Interceptor::is_allowed(const std::string& name) const {
  return !upstream_for(name) && host_fit(rules_.allowed, name) > 0;
}

void Interceptor::know(const std::string& name, const IpAddress& address) {
  if (is_allowed(name)) {
    allowed_addresses_.insert(address);
  } else if (!address.is_loopback()) {
    if (upstream_for(name) || !names_.contains(address)) names_[address] = name;
  } else if (std::ranges::any_of(rules_.taken,
                                 [&](const auto& patterns) { return host_fit(patterns, name) > 1; })) {
    // A lone star does not take this machine's own names.
    names_[address] = name;
  }
}

NameServer::Answer Interceptor::look_up(const std::string& asked) {
  constexpr std::uint32_t first_address = 0x7f420001;  // 127.66.0.1
  constexpr std::size_t most_names = 60'000;
  const auto is_named = [&](const auto& patterns) { return host_fit(patterns, asked) > 1; };
  const bool is_whole = std::ranges::any_of(rules_.taken, is_named) || is_named(rules_.allowed);
  const std::string name = is_whole ? asked : without_search_domain(asked);
  if (is_allowed(name)) {
    auto addresses = real_addresses_of(name);
    allowed_addresses_.insert(addresses.begin(), addresses.end());
    return {addresses};
  }
  if (name.ends_with(".arpa") || (!made_up_.contains(name) && made_up_.size() == most_names)) return {};
  if (const auto upstream = rules_.on_look_up ? upstream_for(name) : std::nullopt) {
    if (const ConnectFault fault = rules_.on_look_up(*upstream); fault != ConnectFault::none)
      return {.fault = fault};
  }
  // Also a name that is to be refused, so that the refusal can name it.
  const auto entry =
      made_up_.try_emplace(name, IpAddress::v4(first_address + static_cast<std::uint32_t>(made_up_.size())))
          .first;
  names_[entry->second] = name;
  return {{entry->second}};
}

std::optional<Peer> Interceptor::steer(const Peer& peer, const std::vector<std::uint16_t>& ports) {
  constexpr std::uint16_t dns_port = 53;
  const IpAddress own = own_address();
  if (!peer.is_tcp && peer.port == dns_port) return Peer{own, name_server_.port(), false};
  if (peer.address == own && std::ranges::count(ports, peer.port) > 0) return peer;
  if (const auto upstream = server_at(peer)) return Peer{own, ports.at(*upstream)};
  if (const auto upstream = local_upstream_at(peer)) return Peer{own, ports.at(*upstream)};
  const auto named = names_.find(peer.address);
  const bool is_known = named != names_.end();
  const std::string name = is_known ? named->second : peer.address.text();
  const bool is_free = allowed_addresses_.contains(peer.address) || peer.address.is_loopback();
  if (is_free &&
      (!is_known || !peer.is_tcp || (allowed_addresses_.contains(peer.address) && !upstream_for(name))))
    return peer;
  if (const auto upstream = peer.is_tcp ? upstream_for(name) : std::nullopt) {
    reached_.insert(name);
    return Peer{own, ports.at(*upstream)};
  }
  if (is_allowed(name)) return peer;
  // libc connects a datagram socket to each address of a name, only to sort them.
  if (peer.is_tcp || !is_known) {
    rules_.warn(fmt::format("the subject was refused {} to {}, port {}. {}",
                            peer.is_tcp ? "a connection" : "a datagram", name, peer.port, rules_.advice));
  }
  return std::nullopt;
}

Redirect Interceptor::redirect_to(std::vector<std::uint16_t> ports) {
  return [this, ports = std::move(ports)](const Peer& peer) { return steer(peer, ports); };
}

Redirect Interceptor::redirect_helper_to(std::vector<std::uint16_t> ports) {
  return [this, ports = std::move(ports)](const Peer& peer) {
    return peer.address.is_loopback() && !names_.contains(peer.address) && server_at(peer)
               ? peer
               : steer(peer, ports);
  };
}

Redirect Interceptor::divert_servers_to(std::vector<std::uint16_t> ports) {
  return [this, ports = std::move(ports)](const Peer& peer) {
    const auto upstream = server_at(peer);
    return upstream ? Peer{own_address(), ports.at(*upstream)} : peer;
  };
}

}  // namespace brownout
