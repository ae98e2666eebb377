#include "harness/process/descriptor_passing.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace brownout {
namespace {

struct DescriptorMessage {
  int number = EPIPE;
  iovec data{&number, sizeof number};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(4 * sizeof(int))> attached{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = attached.data(), .msg_controllen = attached.size()};
};

}  // namespace

void send_descriptors(int socket, int number, std::span<const int> descriptors, int flags) {
  DescriptorMessage message{number};
  cmsghdr* attached = CMSG_FIRSTHDR(&message.header);
  *attached = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
  std::ranges::copy(std::as_bytes(descriptors), reinterpret_cast<std::byte*>(CMSG_DATA(attached)));
  message.header.msg_controllen = descriptors.empty() ? 0 : CMSG_SPACE(descriptors.size_bytes());
  sendmsg(socket, &message.header, flags);
}

int receive_descriptors(int socket, std::span<int> descriptors) {
  DescriptorMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) < 0) return errno;
  if (const cmsghdr* attached = CMSG_FIRSTHDR(&message.header))
    std::memcpy(descriptors.data(), CMSG_DATA(attached),
                std::min(descriptors.size_bytes(), attached->cmsg_len - CMSG_LEN(0)));
  return message.number;
}

}  // namespace brownout
