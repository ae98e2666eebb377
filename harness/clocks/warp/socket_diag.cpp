#include "harness/clocks/warp/socket_diag.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace brownout::warp {
namespace {

using Bytes = std::span<const std::byte>;

/// Zero where an older kernel sent less.
template <class Value>
Value value_in(Bytes bytes) {
  Value value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

Bytes skip_aligned(Bytes bytes, std::size_t size) {
  return bytes.subspan(std::min<std::size_t>(NLMSG_ALIGN(size), bytes.size()));
}

Bytes attribute_in(Bytes attributes, int type) {
  while (attributes.size() >= sizeof(nlattr)) {
    const auto header = value_in<nlattr>(attributes);
    if (header.nla_len < sizeof header || header.nla_len > attributes.size()) break;
    if (header.nla_type == type) return attributes.first(header.nla_len).subspan(sizeof header);
    attributes = skip_aligned(attributes, header.nla_len);
  }
  return {};
}

TcpSocket tcp_socket_in(Bytes answer) {
  const auto message = value_in<inet_diag_msg>(answer);
  const Bytes attributes = skip_aligned(answer, sizeof message);
  const auto info = value_in<tcp_info>(attribute_in(attributes, INET_DIAG_INFO));
  const auto memory =
      value_in<std::array<std::uint32_t, SK_MEMINFO_VARS>>(attribute_in(attributes, INET_DIAG_SKMEMINFO));
  return {.ends = {message.idiag_family,
                   {std::to_array(message.id.idiag_src), ntohs(message.id.idiag_sport)},
                   {std::to_array(message.id.idiag_dst), ntohs(message.id.idiag_dport)}},
          .state = static_cast<TcpState>(message.idiag_state),
          .inode = message.idiag_inode,
          .unread = message.idiag_rqueue,
          .queued = message.idiag_wqueue,
          .unsent = info.tcpi_notsent_bytes,
          .sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans,
          .received = info.tcpi_bytes_received,
          .drops = memory[SK_MEMINFO_DROPS]};
}

}  // namespace

SocketDiag::SocketDiag() : socket_{socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)} {
  if (!socket_) fail_to("ask the kernel about sockets");
}

/// False if there is no such socket.
template <class Request>
bool SocketDiag::ask(const Request& request, bool dump, const Reader& read) {
  struct Message {
    nlmsghdr header;
    Request body;
  };
  const auto flags = static_cast<std::uint16_t>(NLM_F_REQUEST | (dump ? NLM_F_DUMP : 0));
  const Message message{{sizeof(Message), SOCK_DIAG_BY_FAMILY, flags}, request};
  if (send(socket_.number(), &message, sizeof message, 0) < 0) fail_to("ask the kernel about sockets");
  return read_answers(dump, read);
}

bool SocketDiag::read_answers(bool dump, const Reader& read) {
  std::array<std::byte, 32768> batch;
  for (;;) {
    // The kernel has queued its answer before the call that asked for it returns.
    const ssize_t size = recv(socket_.number(), batch.data(), batch.size(), MSG_DONTWAIT);
    if (size <= 0) fail_to("ask the kernel about sockets");
    for (Bytes rest{batch.data(), static_cast<std::size_t>(size)}; rest.size() >= sizeof(nlmsghdr);) {
      const auto header = value_in<nlmsghdr>(rest);
      const Bytes body = rest.first(header.nlmsg_len).subspan(sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
        errno = -value_in<int>(body);
        if (errno != 0 && (dump || errno != ENOENT)) fail_to("ask the kernel about sockets");
        return errno == 0;
      }
      read(body);
      if (!dump) return true;
      rest = skip_aligned(rest, header.nlmsg_len);
    }
  }
}

std::optional<TcpSocket> SocketDiag::find(const TcpEnds& ends) {
  inet_diag_req_v2 request{.sdiag_family = ends.family,
                           .sdiag_protocol = IPPROTO_TCP,
                           .idiag_ext = 1 << (INET_DIAG_INFO - 1) | 1 << (INET_DIAG_SKMEMINFO - 1),
                           .id = {.idiag_sport = htons(ends.local.port),
                                  .idiag_dport = htons(ends.remote.port),
                                  .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  std::copy_n(ends.local.address.begin(), 4, request.id.idiag_src);
  std::copy_n(ends.remote.address.begin(), 4, request.id.idiag_dst);
  std::optional<TcpSocket> found;
  ask(request, false, [&](Bytes answer) { found = tcp_socket_in(answer); });
  // Lacking the connection, the kernel answers with the listener on its port.
  if (found && found->ends.remote.port != ends.remote.port) found.reset();
  return found;
}

std::vector<TcpSocket> SocketDiag::list(std::uint8_t family) {
  const unsigned every_state = (2U << static_cast<int>(TcpState::closing)) - 1;
  const inet_diag_req_v2 request{
      .sdiag_family = family,
      .sdiag_protocol = IPPROTO_TCP,
      .idiag_states = every_state & ~(1U << static_cast<int>(TcpState::time_wait))};
  std::vector<TcpSocket> sockets;
  ask(request, true, [&](Bytes answer) { sockets.push_back(tcp_socket_in(answer)); });
  return sockets;
}

std::uint64_t SocketDiag::unix_peer(std::uint64_t inode) {
  const unix_diag_req request{.sdiag_family = AF_UNIX,
                              .udiag_ino = static_cast<std::uint32_t>(inode),
                              .udiag_show = UDIAG_SHOW_PEER,
                              .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::uint64_t peer = 0;
  const bool found = ask(request, false, [&](Bytes answer) {
    peer = value_in<std::uint32_t>(attribute_in(skip_aligned(answer, sizeof(unix_diag_msg)), UNIX_DIAG_PEER));
  });
  if (!found) fail_to("ask the kernel about a Unix socket");
  return peer;
}

}  // namespace brownout::warp
