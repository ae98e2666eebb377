// `tricks NAME` does one thing that a careless clock would get wrong, and prints what it saw.

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/clocks/warp/page.h"

static int results[2];
static char bytes[1 << 16];

static void report(const char* text) {
  puts(text);
  fflush(stdout);
}

static void pass_byte(int fd) {
  if (write(fd, "!", 1) != 1) abort();
}

static int await(int fd) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100000) == 1; }

static void compute(long milliseconds) {
  while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
  }
}

static void await_worker(void (*work)(void)) {
  if (fork() == 0) {
    work();
    pass_byte(results[1]);
    _exit(0);
  }
  report(await(results[0]) ? "answered" : "timed out");
}

static void stop_until_continued(void) {
  printf("stopped %d\n", getpid());
  fflush(stdout);
  raise(SIGSTOP);
}

/// Shares one CPU with a process that outranks it. Both are runnable throughout.
static void starve(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  if (fork() == 0) {
    compute(50);
    _exit(0);
  }
  setpriority(PRIO_PROCESS, 0, 10);
  compute(20);
}

/// A byte goes round a ring of processes, so that at any moment all but one sleep.
static void relay(void) {
  enum { size = 8, laps = 1000 };
  int ring[size][2];
  for (int place = 0; place < size; ++place) {
    if (pipe(ring[place]) != 0) abort();
  }
  int place = size - 1;
  while (place > 0 && fork() != 0) --place;
  if (place == 0) pass_byte(ring[0][1]);
  for (int lap = 0; lap < laps && read(ring[place][0], bytes, 1) == 1; ++lap) {
    pass_byte(ring[(place + size - 1) % size][1]);
  }
  if (place != 0) _exit(0);
}

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int connect_to(int port, int flags) {
  const int fd = socket(AF_INET, SOCK_STREAM | flags, 0);
  const struct sockaddr_in address = loopback(port);
  syscall(SYS_connect, fd, &address, sizeof address);  // past the hook on connect
  return fd;
}

static int port_in(const char* variable) { return (int)strtol(getenv(variable), NULL, 10); }

/// A request in two writes on a used connection: the second waits for the delayed ACK of the first.
static void nagle(void) {
  const int fd = connect_to(port_in("PORT"), 0);
  int answers = 0;
  for (int request = 0; request < 4; ++request) {
    dprintf(fd, "POST /200/0 HTTP/1.1\r\n");
    dprintf(fd, "\r\n");
    answers += await(fd) && read(fd, bytes, sizeof bytes) > 0;
  }
  printf("%d answers\n", answers);
}

static int listen_on_own_port(int backlog, int* port) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = loopback(0);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) != 0 || listen(listener, backlog) != 0)
    abort();
  getsockname(listener, (struct sockaddr*)&address, &(socklen_t){sizeof address});
  *port = ntohs(address.sin_port);
  return listener;
}

/// Nobody reads, so bytes stay unsent for ever. That is no reason to hold the clock.
static void full_window(void) {
  int port = 0;
  listen_on_own_port(1, &port);
  struct pollfd out = {connect_to(port, 0), POLLOUT, 0};
  while (poll(&out, 1, 100000) == 1) send(out.fd, bytes, sizeof bytes, MSG_DONTWAIT);
  report("timed out");
}

/// Takes two callers from a queue that holds one. The test holds the clock until both have called.
static void short_queue(void) {
  int port = 0;
  const int listener = listen_on_own_port(0, &port);
  printf("port %d\n", port);
  fflush(stdout);
  int served = 0;
  sleep(1);
  while (served < 2 && await(listener)) served += accept(listener, NULL, NULL) >= 0;
  printf("served %d\n", served);
}

static sigjmp_buf escape;
static void leave_wait(int number) { siglongjmp(escape, number); }

/// Leaves a registered wait behind, whose deadline then passes during a wait that has none.
static void long_jump(void) {
  signal(SIGALRM, leave_wait);
  alarm(10);
  if (sigsetjmp(escape, 1) == 0) sleep(20);
  const int fd = connect_to(port_in("PORT"), 0);
  dprintf(fd, "GET /200/90000 HTTP/1.1\r\n\r\n");
  report(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1 ? "answered" : "interrupted");
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* sleep_with_mutex(void* unused) {
  pthread_mutex_lock(&mutex);
  sleep(100);
  pthread_mutex_unlock(&mutex);
  return unused;
}

/// A condition wait that has timed out cannot return until it has its mutex again.
static void held_mutex(void) {
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, sleep_with_mutex, NULL);
  const struct timespec soon = {time(NULL) + 50, 0};
  report(pthread_cond_timedwait(&condition, &mutex, &soon) == ETIMEDOUT ? "timed out" : "woken");
}

static void raw_socket_timeout(void) {
  const int fd = connect_to(port_in("PORT"), 0);
  syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
  syscall(SYS_read, fd, bytes, 1);
}

static void raw_timer(void) {
  int timer = 0;
  syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &timer);
  syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value = {100, 0}}, NULL);
  pause();
}

static void raw_timerfd(void) {
  const int timer = timerfd_create(CLOCK_REALTIME, 0);
  syscall(SYS_timerfd_settime, timer, TFD_TIMER_ABSTIME,
          &(struct itimerspec){.it_value = {time(NULL) + 100, 0}}, NULL);
  await(timer);
}

static void ring_timeout(void) {
  struct io_uring_params ring = {0};
  const int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);
  if (fd < 0) return report("no io_uring");
  char* queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
  static const struct __kernel_timespec span = {100, 0};
  *entry = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&span, .len = 1};
  *(unsigned*)(queue + ring.sq_off.tail) = 1;
  syscall(SYS_io_uring_enter, fd, 1, 0, 0, NULL, 0);
  poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
}

static void own_signal(void) {
  signal(59, leave_wait);
  sleep(100);
}

/// Before Linux 6.13 a file and a jump can get the same stamp. This writes that case into the page.
static void coarse_stamp(void) {
  const int shared = open(getenv(WARP_PAGE_VARIABLE), O_RDWR);
  struct warp_page* page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
  const int file = memfd_create("file", 0);
  struct stat status;
  fstat(file, &status);
  sleep(100);
  page->jumps[0].before = page->jumps[0].after = status.st_mtim.tv_sec * WARP_SECOND + status.st_mtim.tv_nsec;
  fstat(file, &status);
}

#define TRICK(name, ...) \
  if (strcmp(arguments[count - 1], (name)) == 0) (void)(__VA_ARGS__)

int main(int count, char** arguments) {
  if (pipe(results) != 0) return 1;
  TRICK("stopped", await_worker(stop_until_continued));
  TRICK("starved", await_worker(starve));
  TRICK("starved_then_sleeps", starve(), sleep(100));
  TRICK("relay", await_worker(relay));
  TRICK("nagle", nagle());
  TRICK("full_window", full_window());
  TRICK("short_queue", short_queue());
  TRICK("long_jump", long_jump());
  TRICK("held_mutex", held_mutex());
  TRICK("own_signal", own_signal());
  TRICK("raw_sleep", syscall(SYS_nanosleep, &(struct timespec){1, 0}, NULL), report("slept"));
  TRICK("raw_connect", await(connect_to(port_in("OTHER"), 0)));
  TRICK("raw_socket_timeout", raw_socket_timeout());
  TRICK("raw_alarm", syscall(SYS_setitimer, 0, &(struct timeval[]){{0, 0}, {100, 0}}, NULL), pause());
  TRICK("raw_timer", raw_timer());
  TRICK("raw_timerfd", raw_timerfd());
  TRICK("ring_timeout", ring_timeout());
  TRICK("datagram", await(socket(AF_INET, SOCK_DGRAM, 0)));
  TRICK("bare_shell", clearenv(), system("true") == 0);
  TRICK("coarse_stamp", coarse_stamp());
  TRICK("date", printf("%ld\n", (long)time(NULL)));
  return 0;
}
