#include "harness/clocks/peer.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "harness/clocks/warp/page.h"

namespace brownout {

IpAddress IpAddress::v4(std::uint32_t number) {
  IpAddress address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
  for (std::size_t at = address.bytes.size(); at-- > 12; number >>= 8) address.bytes.at(at) = number & 0xff;
  return address;
}

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  IpAddress address = v4(0);
  const bool parses = inet_pton(AF_INET, text.c_str(), &address.bytes[12]) == 1 ||
                      inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1;
  return parses ? std::optional(address) : std::nullopt;
}

bool IpAddress::is_v4() const { return std::equal(bytes.begin(), bytes.begin() + 12, v4(0).bytes.begin()); }

bool IpAddress::is_loopback() const { return warp_is_loopback(bytes.data(), false); }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, is_v4() ? &bytes[12] : bytes.data(), text.data(), text.size());
  return text.data();
}

}  // namespace brownout
