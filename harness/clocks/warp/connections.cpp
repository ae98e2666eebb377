#include "harness/clocks/warp/connections.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

namespace brownout::warp {
namespace {

/// A little less than the time for which the kernel tries to connect: it doubles its wait from a second.
Duration connect_patience() {
  const auto retries = number_after(read_proc("/proc/sys/net/ipv4/tcp_syn_retries"), "").value_or(0);
  return std::chrono::milliseconds{950} * ((2 << std::clamp<std::int64_t>(retries, 0, 6)) - 1);
}

/// Whether all that `from` has written has got as far as it can without anyone reading.
bool has_arrived(const std::optional<TcpSocket>& from, const std::optional<TcpSocket>& to) {
  // A socket that has gone sent a reset, unless the other has seen it close or has no owner to wake.
  if (!from) return !to || to->state == TcpState::close_wait || to->inode == 0;
  if (from->state == TcpState::syn_sent || from->state == TcpState::syn_received) return false;
  if (from->queued == 0) return true;
  if (!to) return false;
  // Nagle's algorithm holds bytes back until a delayed ACK comes. A full window holds them for good.
  if (from->unsent > 0) return from->unsent == from->queued && to->unread > 0;
  const bool sent_fin = from->state == TcpState::fin_wait_1 || from->state == TcpState::closing ||
                        from->state == TcpState::last_ack;
  return to->received >= from->sent + (sent_fin ? 1 : 0);
}

/// 0 if it is none. Another thread may close the descriptor meanwhile, which does no harm, but which TSan
/// reports of `fstat`.
std::uint64_t inode_of_socket(int descriptor) {
  struct stat status{};
  return fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::string name_of_remote(const TcpEnds& ends) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(ends.family, ends.remote.address.data(), host.data(), host.size());
  return fmt::format("{} port {}", host.data(), ends.remote.port);
}

}  // namespace

Connections::Connections(const SharedPage& page, SocketDiag& diag)
    : page_{page}, diag_{diag}, kernel_patience_{connect_patience()} {}

/// Only the kernel's whole table leads from an inode to a connection, so each is looked up once.
void Connections::locate(const HeldSockets& held) {
  const std::uint32_t connects = WARP_LOAD(page_->connects);
  std::erase_if(unconnected_, [&](const auto& entry) { return entry.second != connects; });
  std::set<std::uint8_t> families;
  for (const auto& [inode, socket] : held) {
    if (!connections_.contains(inode) && !unconnected_.contains(inode)) families.insert(socket.family);
  }
  for (const std::uint8_t family : families) {
    for (const TcpSocket& socket : diag_.list(family)) {
      if (!held.contains(socket.inode)) continue;
      connections_.emplace(socket.inode, Connection{socket.ends, page_.now(), page_.skipped()});
    }
  }
  for (const auto& [inode, socket] : held) {
    if (!connections_.contains(inode)) unconnected_.emplace(inode, connects);
  }
}

bool Connections::is_ours(const TcpEnds& ends) const {
  return ends.remote.port == 0 ||
         (warp_is_loopback(ends.remote.address.data(), ends.family == AF_INET) &&
          (warp_has(&page_->ports, ends.remote.port) || warp_has(&page_->ports, ends.local.port)));
}

bool Connections::is_dropped(const Connection& connection, const std::optional<TcpSocket>& socket) const {
  return socket && socket->state == TcpState::syn_sent && dropping_.contains(connection.ends.remote.port);
}

/// Whether this process holds the socket. They are listed at most once for each inspection.
bool Connections::is_own_socket(std::uint64_t inode) {
  const auto known = own_sockets_.find(inode);
  if (known != own_sockets_.end() && inode_of_socket(known->second) == inode) return true;
  if (std::exchange(has_listed_own_, true)) return false;
  own_sockets_.clear();
  for (const auto& entry : numbered_entries(open_proc("/proc/self/fd")))
    own_sockets_[inode_of_socket(entry.number)] = entry.number;
  return own_sockets_.contains(inode);
}

bool Connections::is_quiet(const Connection& connection, const std::optional<TcpSocket>& near,
                           const HeldSockets& held) {
  const auto far = diag_.find(connection.ends.reversed());
  // TCP_USER_TIMEOUT ends a connection whose window stays full, and counts real time.
  if (near && near->unsent > 0 && WARP_LOAD(page_->kernel_timeouts)) return false;
  // A process that another run has just forked holds a copy of every descriptor. A socket that was closed
  // here stays open, and sends nothing, until that process has had a CPU.
  const auto held_elsewhere = [&](const std::optional<TcpSocket>& end) {
    return end && end->inode != 0 && !held.contains(end->inode);
  };
  if (held_elsewhere(near)) return false;
  if (held_elsewhere(far) && !is_own_socket(far->inode)) return false;
  return has_arrived(near, far) && has_arrived(far, near);
}

/// A listener whose queue is full drops callers, and their kernel tries again a second of real time later.
bool Connections::has_waiting_callers(const TcpSocket& listener) {
  if (listener.drops == drops_cleared_[listener.inode]) return false;
  const std::uint16_t port = listener.ends.local.port;
  for (const auto family : std::set<std::uint8_t>{AF_INET, listener.ends.family}) {
    for (const TcpSocket& socket : diag_.list(family)) {
      if (socket.state == TcpState::syn_sent && socket.ends.remote.port == port) return true;
      if (socket.state == TcpState::syn_received && socket.ends.local.port == port) return true;
    }
  }
  drops_cleared_[listener.inode] = listener.drops;
  return false;
}

void Connections::inspect(const HeldSockets& held, IdleState& idle_state) {
  locate(held);
  has_listed_own_ = false;
  for (auto entry = connections_.begin(); entry != connections_.end();) {
    auto& [inode, connection] = *entry;
    const auto holder = held.find(inode);
    const auto near = diag_.find(connection.ends);
    bool quiet = true;
    if (!is_ours(connection.ends)) {
      if (holder != held.end()) {
        idle_state.doubt_because(fmt::format("{} talks to another server ({}), which lives in real time",
                                             holder->second.holder, name_of_remote(connection.ends)));
      }
    } else if (connection.ends.remote.port == 0) {
      quiet = !near || !has_waiting_callers(*near);
    } else if (is_dropped(connection, near)) {
      const bool own_limit = WARP_LOAD(page_->kernel_timeouts);
      idle_state.horizon =
          std::min(idle_state.horizon, connection.first_seen + (own_limit ? Duration{} : kernel_patience_));
    } else {
      quiet = is_quiet(connection, near, held);
    }
    if (!quiet) idle_state.in_flight = true;
    // One that the subject has closed is followed until its last bytes have arrived. One that has ended
    // may be connected anew.
    const bool done = quiet && (holder == held.end() || !near);
    entry = done ? connections_.erase(entry) : std::next(entry);
  }
}

bool Connections::end_dropping(std::uint16_t port) {
  const bool disturbed = std::any_of(connections_.begin(), connections_.end(), [&](const auto& entry) {
    const Connection& connection = entry.second;
    return connection.ends.remote.port == port && connection.skipped_before != page_.skipped() &&
           is_dropped(connection, diag_.find(connection.ends));
  });
  dropping_.erase(port);
  return !disturbed;
}

}  // namespace brownout::warp
