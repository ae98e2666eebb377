#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace brownout {

/// An IPv6 address, or an IPv4 one in its mapped form.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  static IpAddress v4(std::uint32_t number);
  static std::optional<IpAddress> parse(const std::string& text);

  bool is_v4() const;
  /// Also the unspecified address, by which a connect reaches this machine.
  bool is_loopback() const;
  std::string text() const;
  auto operator<=>(const IpAddress&) const = default;
};

/// Where a subject connects or sends to.
struct Peer {
  IpAddress address;
  std::uint16_t port = 0;
  bool is_tcp = true;

  bool operator==(const Peer&) const = default;
};

}  // namespace brownout
