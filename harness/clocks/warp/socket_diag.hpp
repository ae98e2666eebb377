#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp {

struct Endpoint {
  std::array<std::uint32_t, 4> address{};  ///< in network order; IPv4 uses the first word
  std::uint16_t port = 0;
};

struct TcpEnds {
  std::uint8_t family = 0;
  Endpoint local;
  Endpoint remote;

  TcpEnds reversed() const { return {family, remote, local}; }
};

/// As the kernel numbers them.
enum class TcpState {
  established = 1,
  syn_sent,
  syn_received,
  fin_wait_1,
  fin_wait_2,
  time_wait,
  closed,
  close_wait,
  last_ack,
  listening,
  closing,
};

struct TcpSocket {
  TcpEnds ends;
  TcpState state = TcpState::closed;
  std::uint64_t inode = 0;
  std::uint32_t unread = 0;
  std::uint32_t queued = 0;    ///< written and not yet acknowledged; a FIN counts as a byte
  std::uint32_t unsent = 0;    ///< the part of that which has not left
  std::uint64_t sent = 0;      ///< in all, without repeats
  std::uint64_t received = 0;  ///< in all; a FIN counts as a byte
  std::uint32_t drops = 0;
};

/// Asks the kernel about any process's sockets, as `ss` does. Throws std::system_error.
class SocketDiag {
 public:
  SocketDiag();

  /// Quick. Without a remote port it finds a listener.
  std::optional<TcpSocket> find(const TcpEnds& ends);

  /// Slow: the kernel walks its whole table.
  std::vector<TcpSocket> list(std::uint8_t family);

  /// The inode at the other end of a Unix socket, or 0 if nobody is there.
  std::uint64_t unix_peer(std::uint64_t inode);

 private:
  using Reader = std::function<void(std::span<const std::byte>)>;
  template <class Request>
  bool ask(const Request& request, bool dump, const Reader& read);
  bool read_answers(bool dump, const Reader& read);

  Descriptor socket_;
};

}  // namespace brownout::warp
