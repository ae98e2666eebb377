// Socket calls that time out by SO_RCVTIMEO or SO_SNDTIMEO, and the watch on who the subject talks to.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

/// Registers a wait if `fd` is a socket with that timeout. Costs nothing until some socket has one.
static bool begin_socket_wait(int fd, int option) {
  const struct warp_page* page = shared_page();
  if (!page || !WARP_LOAD(page->socket_timeouts)) return false;
  struct timeval span = {0, 0};
  const int error = errno;
  getsockopt(fd, SOL_SOCKET, option, &span, &(socklen_t){sizeof span});
  errno = error;
  if (span.tv_sec == 0 && span.tv_usec == 0) return false;
  begin_wait(deadline_after(to_nanoseconds(&(struct timespec){span.tv_sec, span.tv_usec * 1000})),
             (uintptr_t)fd);
  return true;
}

#define TIMED(fd, option, timeout_error, call)                                         \
  ({                                                                                   \
    const bool timed = begin_socket_wait((fd), (option));                              \
    const __auto_type outcome = (call);                                                \
    if (timed && end_wait() && outcome < 0 && errno == EINTR) errno = (timeout_error); \
    outcome;                                                                           \
  })
#define RECEIVE(fd, call) TIMED(fd, SO_RCVTIMEO, EAGAIN, call)
#define SEND(fd, call) TIMED(fd, SO_SNDTIMEO, EAGAIN, call)

HOOK int setsockopt(int fd, int level, int option, const void* value, socklen_t size) {
  struct warp_page* page = shared_page();
  if (page && level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO)) {
    WARP_STORE(page->socket_timeouts, true);
  }
  if (page && level == IPPROTO_TCP && (option == TCP_USER_TIMEOUT || option == TCP_SYNCNT)) {
    WARP_STORE(page->kernel_timeouts, true);
  }
  return NEXT(setsockopt)(fd, level, option, value, size);
}

HOOK ssize_t read(int fd, void* data, size_t size) { return RECEIVE(fd, NEXT(read)(fd, data, size)); }

HOOK ssize_t readv(int fd, const struct iovec* parts, int count) {
  return RECEIVE(fd, NEXT(readv)(fd, parts, count));
}

HOOK ssize_t recv(int fd, void* data, size_t size, int flags) {
  return RECEIVE(fd, NEXT(recv)(fd, data, size, flags));
}

HOOK ssize_t recvfrom(int fd, void* data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t* length) {
  return RECEIVE(fd, NEXT(recvfrom)(fd, data, size, flags, from, length));
}

HOOK ssize_t recvmsg(int fd, struct msghdr* message, int flags) {
  return RECEIVE(fd, NEXT(recvmsg)(fd, message, flags));
}

HOOK int accept(int fd, __SOCKADDR_ARG from, socklen_t* length) {
  return RECEIVE(fd, NEXT(accept)(fd, from, length));
}

HOOK int accept4(int fd, __SOCKADDR_ARG from, socklen_t* length, int flags) {
  return RECEIVE(fd, NEXT(accept4)(fd, from, length, flags));
}

// What _FORTIFY_SOURCE turns read and recv into.
HOOK ssize_t checked_read(int, void*, size_t, size_t) __asm__("__read_chk");
HOOK ssize_t checked_recv(int, void*, size_t, size_t, int) __asm__("__recv_chk");

ssize_t checked_read(int fd, void* data, size_t size, size_t room) {
  return RECEIVE(fd, NEXT_NAMED(checked_read, "__read_chk")(fd, data, size, room));
}

ssize_t checked_recv(int fd, void* data, size_t size, size_t room, int flags) {
  return RECEIVE(fd, NEXT_NAMED(checked_recv, "__recv_chk")(fd, data, size, room, flags));
}

HOOK ssize_t write(int fd, const void* data, size_t size) { return SEND(fd, NEXT(write)(fd, data, size)); }

HOOK ssize_t writev(int fd, const struct iovec* parts, int count) {
  return SEND(fd, NEXT(writev)(fd, parts, count));
}

HOOK ssize_t send(int fd, const void* data, size_t size, int flags) {
  return SEND(fd, NEXT(send)(fd, data, size, flags));
}

HOOK ssize_t sendto(int fd, const void* data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                    socklen_t length) {
  return SEND(fd, NEXT(sendto)(fd, data, size, flags, to, length));
}

HOOK ssize_t sendmsg(int fd, const struct msghdr* message, int flags) {
  return SEND(fd, NEXT(sendmsg)(fd, message, flags));
}

union address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
  struct sockaddr_un local;
  char room[sizeof(struct sockaddr_un) + 1];  // so that a path always ends
};

static uint32_t hash_of_path(const union address* address) {
  uint32_t hash = 0;
  for (size_t index = 0; index < sizeof address->local.sun_path; ++index) {
    hash = hash * 31 + (unsigned char)address->local.sun_path[index];
  }
  return hash;
}

HOOK int listen(int fd, int backlog) {
  const int result = NEXT(listen)(fd, backlog);
  struct warp_page* page = shared_page();
  union address own = {.room = {0}};
  if (result == 0 && page && getsockname(fd, &own.any, &(socklen_t){sizeof own.local}) == 0) {
    if (own.any.sa_family == AF_UNIX) {
      warp_add(&page->paths, hash_of_path(&own));
    } else {
      warp_add(&page->ports, ntohs(own.v4.sin_port));
    }
  }
  return result;
}

static bool is_stream(int fd) {
  int type = 0;
  return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 && type == SOCK_STREAM;
}

static void check_internet_peer(const struct warp_page* page, const union address* peer) {
  const bool v4 = peer->any.sa_family == AF_INET;
  const void* host = v4 ? (const void*)&peer->v4.sin_addr : (const void*)&peer->v6.sin6_addr;
  const uint16_t port = ntohs(peer->v4.sin_port);
  // A supervisor knows where the connection really goes, and tells the controller itself.
  if (page->supervised || (warp_is_loopback(host, v4) && warp_has(&page->ports, port))) return;
  char name[INET6_ADDRSTRLEN] = "";
  inet_ntop(peer->any.sa_family, host, name, sizeof name);
  veto("talks to another server (%s port %d), which lives in real time", name, port);
}

/// Another server lives in real time even between connections: its tokens expire and its jobs finish.
static void check_peer(int fd, const struct sockaddr* to, socklen_t length, bool connected) {
  struct warp_page* page = shared_page();
  if (!page || !to || length > sizeof(struct sockaddr_un)) return;
  __atomic_fetch_add(&page->connects, 1, __ATOMIC_SEQ_CST);
  union address peer = {.room = {0}};
  memcpy(&peer, to, length);
  const int error = errno;
  if (!is_stream(fd)) {
    // Programs connect datagram sockets only to learn a route. The controller sees one that stays open.
  } else if (peer.any.sa_family == AF_INET || peer.any.sa_family == AF_INET6) {
    check_internet_peer(page, &peer);
  } else if (peer.any.sa_family == AF_UNIX && connected && !warp_has(&page->paths, hash_of_path(&peer))) {
    const char* path = peer.local.sun_path;
    veto("talks to another server (%s), which lives in real time", *path ? path : path + 1);
  }
  errno = error;
}

HOOK int connect(int fd, __CONST_SOCKADDR_ARG to, socklen_t length) {
  check_peer(fd, to.__sockaddr__, length, false);
  const int result = TIMED(fd, SO_SNDTIMEO, EINPROGRESS, NEXT(connect)(fd, to, length));
  // Libraries try many Unix sockets that are not there, so only one that answers counts.
  if (result == 0) check_peer(fd, to.__sockaddr__, length, true);
  return result;
}
