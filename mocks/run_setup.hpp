#pragma once

#include <functional>
#include <map>
#include <span>

#include "mocks/spec.hpp"

namespace brownout {

/// What the upstreams do in one run, beyond their MockSpec.
struct RunSetup {
  std::span<const FaultRule> faults;
  Duration added_latency{};  ///< of every answer, whether it is good or a fault
  bool closes_idle_connections = true;
  std::map<std::size_t, std::uint16_t> started_ports;  ///< by upstream
  bool started_share_clock = false;
  bool hashes_replies = false;
  /// Is told before a write goes on to an external server, and may throw to hold it back.
  std::function<void(std::size_t upstream, const Exchange&)> on_real_write;
  /// Is told of each request as it comes. If it says so, one of HTTP is never answered.
  std::function<bool(const Exchange&, std::uint16_t client_port)> holds_request;

  /// Its real server lives in scenario time, so no time has to pass in earnest for it.
  bool shares_clock(std::size_t upstream) const {
    return started_share_clock && started_ports.contains(upstream);
  }
  std::optional<Duration> idle_timeout(const UpstreamSpec& upstream) const {
    return closes_idle_connections ? upstream.idle_timeout : std::nullopt;
  }
  Address server_of(const MockSpec& spec, std::size_t upstream) const {
    Address address = spec.upstreams[upstream].server();
    if (started_ports.contains(upstream)) address.port = started_ports.at(upstream);
    return address;
  }
};

}  // namespace brownout
