// `waits NAME` waits 100 s in the named way. It prints "ok" if the call reported a timeout, and every clock
// agrees that the time has passed.

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

static const struct timespec span = {100, 0};
static int pair[2];
static char bytes[1 << 20];
static sigset_t everything;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static volatile sig_atomic_t alarms;
static volatile nfds_t one = 1;  // not a constant, so that _FORTIFY_SOURCE checks it at run time

static const struct timespec* later(clockid_t clock) {
  static struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += span.tv_sec;
  return &time;
}

static bool failed_with(long result, int error) { return result == -1 && errno == error; }

static void on_alarm(int number) { alarms += number == SIGALRM; }

static bool interrupted(void) { return failed_with(read(pair[0], bytes, 1), EINTR) && alarms == 1; }

static int new_epoll(void) { return epoll_create1(0); }

static fd_set* readable(void) {
  static fd_set set;
  FD_SET(pair[0], &set);
  return &set;
}

static bool selects(void) {
  fd_set* set = readable();
  struct timeval left = {100, 0};
  return select(pair[0] + 1, set, NULL, NULL, &left) == 0 && !FD_ISSET(pair[0], set) && left.tv_sec == 0;
}

static pthread_cond_t* condition_on(clockid_t clock) {
  static pthread_cond_t condition;
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, clock);
  pthread_cond_init(&condition, &attributes);
  pthread_mutex_lock(&mutex);
  return &condition;
}

static sem_t* semaphore(void) {
  static sem_t empty;
  sem_init(&empty, 0, 0);
  return &empty;
}

static void* hold_locks(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&shared_lock);
  if (write(pair[1], "!", 1) == 1) pause();
  return unused;
}

static pthread_t holder(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, hold_locks, NULL);
  return read(pair[0], bytes, 1) == 1 ? thread : 0;
}

static int with_timeout(int option) {
  setsockopt(pair[0], SOL_SOCKET, option, &(struct timeval){100, 0}, sizeof(struct timeval));
  return pair[0];
}

static bool times_out_sending(void) {
  while (send(pair[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0) {
  }
  return failed_with(write(with_timeout(SO_SNDTIMEO), bytes, sizeof bytes), EAGAIN);
}

static bool posix_timer(int flags, const struct timespec* time) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 7};
  siginfo_t info;
  sigprocmask(SIG_BLOCK, &everything, NULL);
  timer_create(CLOCK_REALTIME, &event, &timer);
  timer_settime(timer, flags, &(struct itimerspec){.it_value = *time}, NULL);
  return sigwaitinfo(&everything, &info) == SIGUSR1 && info.si_code == SI_TIMER &&
         info.si_value.sival_int == 7;
}

static bool timerfd(clockid_t clock, int flags, struct itimerspec setting, int reads) {
  const int timer = timerfd_create(clock, 0);
  const int copy = dup(timer);
  timerfd_settime(timer, flags, &setting, NULL);
  uint64_t ticks = 1;
  while (reads > 0 && ticks == 1 && read(copy, &ticks, sizeof ticks) > 0) --reads;
  return reads == 0 && ticks == 1;
}

static bool interval_timer(void) {
  setitimer(ITIMER_REAL, &(struct itimerval){{25, 0}, {25, 0}}, NULL);
  while (alarms < 4) pause();
  return alarm(0) > 0;
}

static bool rest_of_sleep(void) {
  struct timespec left = span;
  alarm(40);
  return failed_with(nanosleep(&left, &left), EINTR) && left.tv_sec <= 60 && nanosleep(&left, NULL) == 0;
}

static bool cancelled_alarm(void) {
  alarm(70);
  return sleep(50) == 0 && alarm(0) <= 20 && sleep(50) == 0 && alarms == 0;
}

static bool signals_reset_and_blocked(void) {
  sleep(50);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigprocmask(SIG_BLOCK, &everything, NULL);
  return sleep(50) == 0;
}

static long futex(int operation, const struct timespec* time) {
  static int word;
  return syscall(SYS_futex, &word, operation, 0, time, NULL, FUTEX_BITSET_MATCH_ANY);
}

#define WAY(name, outcome) \
  if (strcmp(way, (name)) == 0) return (outcome)

static bool sleeps_or_polls(const char* way) {
  struct pollfd polled[] = {{pair[0], POLLIN, 0}};
  struct epoll_event event;
  WAY("sleep", sleep(100) == 0);
  WAY("usleep", usleep(100000000) == 0);
  WAY("nanosleep", nanosleep(&span, NULL) == 0);
  WAY("thrd_sleep", thrd_sleep(&span, NULL) == 0);
  WAY("clock_nanosleep", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, later(CLOCK_REALTIME), NULL) == 0);
  WAY("rest_of_sleep", rest_of_sleep());
  WAY("signals_reset", signals_reset_and_blocked());
  WAY("sigtimedwait", failed_with(sigtimedwait(&everything, NULL, &span), EAGAIN));
  WAY("poll", poll(NULL, 0, 100000) == 0);
  WAY("poll_chk", poll(polled, one, 100000) == 0);
  WAY("ppoll", ppoll(polled, 1, &span, &everything) == 0);
  WAY("ppoll_chk", ppoll(polled, one, &span, &everything) == 0);
  WAY("select", selects());
  WAY("pselect", pselect(pair[0] + 1, readable(), NULL, NULL, &span, &everything) == 0);
  WAY("epoll_wait", epoll_wait(new_epoll(), &event, 1, 100000) == 0);
  WAY("epoll_pwait", epoll_pwait(new_epoll(), &event, 1, 100000, &everything) == 0);
  WAY("epoll_pwait2", epoll_pwait2(new_epoll(), &event, 1, &span, &everything) == 0);
  WAY("recv", failed_with(recv(with_timeout(SO_RCVTIMEO), bytes, one, 0), EAGAIN));
  WAY("read", failed_with(read(with_timeout(SO_RCVTIMEO), bytes, 1), EAGAIN));
  WAY("write", times_out_sending());
  return false;
}

static bool locks(const char* way) {
  const clockid_t real = CLOCK_REALTIME;
  const clockid_t steady = CLOCK_MONOTONIC;
  WAY("cond_realtime", pthread_cond_timedwait(condition_on(real), &mutex, later(real)) == ETIMEDOUT);
  WAY("cond_monotonic", pthread_cond_timedwait(condition_on(steady), &mutex, later(steady)) == ETIMEDOUT);
  WAY("cond_clockwait",
      pthread_cond_clockwait(condition_on(real), &mutex, steady, later(steady)) == ETIMEDOUT);
  WAY("sem_timedwait", failed_with(sem_timedwait(semaphore(), later(real)), ETIMEDOUT));
  WAY("sem_clockwait", failed_with(sem_clockwait(semaphore(), steady, later(steady)), ETIMEDOUT));
  WAY("mutex", holder() && pthread_mutex_timedlock(&mutex, later(real)) == ETIMEDOUT);
  WAY("rwlock", holder() && pthread_rwlock_clockrdlock(&shared_lock, steady, later(steady)) == ETIMEDOUT);
  WAY("join", pthread_timedjoin_np(holder(), NULL, later(real)) == ETIMEDOUT);
  WAY("futex", failed_with(futex(FUTEX_WAIT_PRIVATE, &span), ETIMEDOUT));
  WAY("futex_bitset", failed_with(futex(FUTEX_WAIT_BITSET_PRIVATE, later(steady)), ETIMEDOUT));
  return false;
}

static bool timers(const char* way) {
  WAY("alarm", alarm(100) == 0 && interrupted());
  WAY("alarm_cancelled", cancelled_alarm());
  WAY("setitimer", interval_timer());
  WAY("timer", posix_timer(0, &span));
  WAY("timer_absolute", posix_timer(TIMER_ABSTIME, later(CLOCK_REALTIME)));
  WAY("timerfd", timerfd(CLOCK_MONOTONIC, 0, (struct itimerspec){{25, 0}, {25, 0}}, 4));
  WAY("timerfd_absolute",
      timerfd(CLOCK_REALTIME, TFD_TIMER_ABSTIME, (struct itimerspec){.it_value = *later(CLOCK_REALTIME)}, 1));
  return false;
}

enum { clock_count = 5 };

static void read_clocks(time_t* seconds) {
  struct timespec now;
  struct timeval day;
  clock_gettime(CLOCK_MONOTONIC, &now);
  seconds[0] = now.tv_sec;
  syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &now);
  seconds[1] = now.tv_sec;
  timespec_get(&now, TIME_UTC);
  seconds[2] = now.tv_sec;
  gettimeofday(&day, NULL);
  seconds[3] = day.tv_sec;
  seconds[4] = time(NULL);
}

int main(int count, char** arguments) {
  sigfillset(&everything);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  time_t before[clock_count];
  time_t after[clock_count];
  read_clocks(before);
  const char* way = arguments[count - 1];
  bool good = sleeps_or_polls(way) || locks(way) || timers(way);
  read_clocks(after);
  for (int clock = 0; clock < clock_count; ++clock) good = good && after[clock] - before[clock] >= 100;
  puts(good ? "ok" : "wrong");
  return !good;
}
