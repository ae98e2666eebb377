#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "harness/clocks/warp/idle_state.hpp"
#include "harness/clocks/warp/socket_diag.hpp"

namespace brownout::warp {

struct HeldSocket {
  std::uint8_t family = 0;
  std::string holder;  ///< the process's name
};

/// The sockets that the subject has open, by inode.
using HeldSockets = std::map<std::uint64_t, HeldSocket>;

/// The guard on the subject's TCP sockets: each leads to the run or to the subject itself, and nothing is on
/// its way in either direction.
class Connections {
 public:
  Connections(const SharedPage& page, SocketDiag& diag);

  void inspect(const HeldSockets& held, IdleState& idle_state);

  void begin_dropping(std::uint16_t port) { dropping_.insert(port); }

  /// False if time was skipped during a connect to it that is still going on. The kernel repeats that one
  /// at another moment than it would have.
  bool end_dropping(std::uint16_t port);

 private:
  struct Connection {
    TcpEnds ends;
    Moment first_seen{};
    Duration skipped_before{};
  };

  void locate(const HeldSockets& held);
  bool is_ours(const TcpEnds& ends) const;
  bool is_dropped(const Connection& connection, const std::optional<TcpSocket>& socket) const;
  bool is_own_socket(std::uint64_t inode);
  bool is_quiet(const Connection& connection, const std::optional<TcpSocket>& near, const HeldSockets& held);
  bool has_waiting_callers(const TcpSocket& listener);

  const SharedPage& page_;
  SocketDiag& diag_;
  Duration kernel_patience_;
  std::map<std::uint64_t, Connection> connections_;
  std::map<std::uint64_t, std::uint32_t> unconnected_;  ///< with the subject's count of connects at the time
  std::map<std::uint64_t, std::uint32_t> drops_cleared_;
  std::set<std::uint16_t> dropping_;
  std::unordered_map<std::uint64_t, int> own_sockets_;  ///< where this process was last seen to hold each
  bool has_listed_own_ = false;
};

}  // namespace brownout::warp
