#include "harness/process/supervisor.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <fmt/format.h>

#include "harness/clocks/process_memory.hpp"
#include "harness/process/call_filter.hpp"

namespace brownout {
namespace {

union SocketAddress {
  std::array<char, sizeof(sockaddr_un) + 1> room;  ///< so that a path always ends
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
  sockaddr_un local;
};

std::optional<Peer> peer_in(const SocketAddress& address, bool is_tcp) {
  if (address.any.sa_family == AF_INET)
    return Peer{IpAddress::v4(ntohl(address.v4.sin_addr.s_addr)), ntohs(address.v4.sin_port), is_tcp};
  if (address.any.sa_family != AF_INET6) return std::nullopt;
  Peer peer{.port = ntohs(address.v6.sin6_port), .is_tcp = is_tcp};
  std::memcpy(peer.address.bytes.data(), &address.v6.sin6_addr, sizeof address.v6.sin6_addr);
  return peer;
}

/// The peer is of IPv4, which a socket of either family can reach.
void put_peer(const Peer& peer, SocketAddress& address) {
  if (address.any.sa_family == AF_INET) {
    address.v4.sin_port = htons(peer.port);
    std::memcpy(&address.v4.sin_addr, &peer.address.bytes[12], sizeof address.v4.sin_addr);
  } else {
    address.v6.sin6_port = htons(peer.port);
    std::memcpy(&address.v6.sin6_addr, peer.address.bytes.data(), sizeof address.v6.sin6_addr);
  }
}

/// One of the daemons that would look a name up out of sight. Without them, libc asks by DNS.
bool asks_name_service(const SocketAddress& address) {
  const std::string_view path = address.any.sa_family == AF_UNIX ? address.local.sun_path : "";
  return path.ends_with("/nscd/socket") || path.ends_with("/io.systemd.Resolve") ||
         path.ends_with("/avahi-daemon/socket");
}

/// In pieces that never cross a page, since the next page may not be mapped.
std::optional<std::string> text_at(const ProcessMemory& memory, std::uint64_t address) {
  constexpr std::size_t piece_size = 256;
  std::string text;
  while (text.size() < PATH_MAX) {
    std::string piece(piece_size - (address + text.size()) % piece_size, '\0');
    if (!memory.read(address + text.size(), std::as_writable_bytes(std::span(piece)))) break;
    if (const auto end = piece.find('\0'); end != std::string::npos) return text.append(piece, 0, end);
    text += piece;
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> path_in(const seccomp_notif& call, const ProcessMemory& memory,
                                             const PathArgument& place) {
  const int folder = place.folder ? static_cast<int>(call.data.args[*place.folder]) : AT_FDCWD;
  const auto name = text_at(memory, call.data.args[place.name]);
  if (!name) return std::nullopt;
  std::error_code ignored;
  const auto link = folder == AT_FDCWD ? fmt::format("/proc/{}/cwd", call.pid)
                                       : fmt::format("/proc/{}/fd/{}", call.pid, folder);
  return std::filesystem::read_symlink(link, ignored) / *name;
}

bool is_tcp(const seccomp_notif& call) {
  std::array<char, 32> protocol{};
  const auto path = fmt::format("/proc/{}/fd/{}", call.pid, static_cast<int>(call.data.args[0]));
  getxattr(path.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
  return !std::string_view(protocol.data()).starts_with("UDP");
}

}  // namespace

class Supervisor::Listening : public std::enable_shared_from_this<Listening> {
 public:
  Listening(boost::asio::io_context& io, Descriptor listener, RunClock* clock, Supervision rules)
      : stream_(io, listener.release()), clock_(clock), rules_(std::move(rules)) {}

  void wait() {
    stream_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                       [self = shared_from_this()](auto error) {
                         if (!error && self->stream_.is_open()) self->answer_next();
                       });
  }

  void close() {
    boost::system::error_code ignored;
    std::ignore = stream_.close(ignored);
  }

  pollfd look() {
    pollfd listener{stream_.native_handle(), POLLIN, 0};
    poll(&listener, 1, 0);
    return listener;
  }

 private:
  void answer_next() {
    // Asking for a call that is not there would block.
    const pollfd listener = look();
    if ((listener.revents & POLLHUP) != 0) return;
    seccomp_notif call{};
    if ((listener.revents & POLLIN) != 0 && ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
      const int error = decide(call);
      seccomp_notif_resp answer{
          .id = call.id,
          .error = -error,
          .flags = error == 0 ? static_cast<std::uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE) : 0};
      ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    wait();
  }

  /// The error that the call ends with, or 0 to let it go on.
  int decide(const seccomp_notif& call) {
    const auto thread = static_cast<pid_t>(call.pid);
    const auto& with = call.data.args;
    if (call.data.nr == SYS_sched_getaffinity) {
      if (clock_) clock_->program_starts(thread);
      return 0;
    }
    const ProcessMemory memory(thread);
    if (call.data.nr == SYS_connect) return steer(call, memory, with[1], with[2]);
    if (call.data.nr == SYS_sendto) return steer(call, memory, with[4], with[5]);
    if (call.data.nr != SYS_sendmsg && call.data.nr != SYS_sendmmsg) {
      tell_of_paths(call, memory);
      return 0;
    }
    const std::size_t count = call.data.nr == SYS_sendmmsg
                                  ? std::min<std::uint32_t>(static_cast<std::uint32_t>(with[2]), UIO_MAXIOV)
                                  : 1;
    for (std::size_t index = 0; index < count; ++index) {
      const auto message = memory.read<msghdr>(with[1] + index * sizeof(mmsghdr));
      if (!message) return EACCES;
      if (!message->msg_name) continue;
      if (const int error =
              steer(call, memory, reinterpret_cast<std::uint64_t>(message->msg_name), message->msg_namelen))
        return error;
    }
    return 0;
  }

  void tell_of_paths(const seccomp_notif& call, const ProcessMemory& memory) const {
    const PathCall& known = *std::ranges::find(path_calls(), call.data.nr, &PathCall::number);
    const auto tell = [&](const OnPath& listener, const PathArgument& place) {
      if (const auto path = listener ? path_in(call, memory, place) : std::nullopt) listener(*path);
    };
    if (known.renames) {
      tell(rules_.before_rename, *known.renames);
      tell(rules_.before_write, *known.renames);
    }
    tell(rules_.before_write, known.changed);
  }

  /// The kernel reads the address only once the call goes on, so another can be put in its place.
  int steer(const seccomp_notif& call, const ProcessMemory& memory, std::uint64_t place,
            std::uint64_t length) {
    SocketAddress address{};
    const auto bytes = std::as_writable_bytes(std::span(&address, 1))
                           .first(std::min<std::size_t>(static_cast<socklen_t>(length), sizeof(sockaddr_un)));
    if (!memory.read(place, bytes)) return rules_.seals ? EACCES : 0;
    if (rules_.seals && asks_name_service(address)) return ENOENT;
    const auto named = peer_in(address, is_tcp(call));
    if (!named) return 0;
    const auto peer = rules_.redirect ? rules_.redirect(*named) : named;
    if (!peer) return named->is_tcp ? ECONNREFUSED : ENETUNREACH;
    if (peer != named) {
      put_peer(*peer, address);
      // A thread that a signal has taken out of the call may be using that memory for something else.
      if (ioctl(stream_.native_handle(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0 ||
          !memory.write(place, bytes))
        return EACCES;
    }
    if (clock_) clock_->connects(static_cast<pid_t>(call.pid), *peer);
    return 0;
  }

  boost::asio::posix::stream_descriptor stream_;
  RunClock* clock_;
  Supervision rules_;
};

Supervisor::Supervisor(boost::asio::io_context& io, Descriptor listener, RunClock* clock, Supervision rules)
    : listening_(std::make_shared<Listening>(io, std::move(listener), clock, std::move(rules))) {
  listening_->wait();
}

bool Supervisor::holds_a_call() const { return (listening_->look().revents & POLLIN) != 0; }

Supervisor::~Supervisor() { listening_->close(); }

}  // namespace brownout
