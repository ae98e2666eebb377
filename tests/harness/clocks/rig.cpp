#include "tests/harness/clocks/rig.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>

#include <fmt/format.h>

#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp::rig {
namespace {

[[noreturn]] void keep(const std::string& command, const std::vector<char*>& environment, int output) {
  setpgid(0, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  dup2(open("/dev/null", O_RDONLY), 0);
  dup2(output, 1);
  dup2(output, 2);
  close_range(3, ~0U, 0);
  if (vfork() == 0) {  // NOLINT(bugprone-unsafe-functions): takes no lock that another thread may have held
    execle("/bin/sh", "sh", "-c", command.c_str(), nullptr, environment.data());
    _exit(127);
  }
  while (wait(nullptr) > 0) {
  }
  _exit(0);
}

class Loop {
 public:
  explicit Loop(const Plan& plan) : plan_{plan} {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
    const Descriptor written{ends[1]};
    on_ready(ends[0], [this](int fd) { return receive(fd, result_.output); });
    auto environment = plan.environment;
    environment["PATH"] = fmt::format("{}:{}", WARP_PROGRAMS, getenv("PATH"));
    environment["CLASSPATH"] = WARP_PROGRAMS;
    environment["SOURCES"] = WARP_SOURCES;
    environment["PORT"] = std::to_string(open_upstream());
    environment["URL"] = "http://127.0.0.1:" + environment["PORT"];
    environment["HOLE"] = std::to_string(open_blackhole());
    controller_.prepare(environment);
    for (int call = 0; call < plan.calls; ++call) start(environment, written.number());
    timers_.emplace(plan.limit, [this] { result_.reached_limit = true; });
  }

  Result finish() {
    while (!keepers_.empty() && !result_.reached_limit && now_real() < 100s &&
           !(plan_.stops_on_distrust && controller_.stop_reason())) {
      if (plan_.each_turn) plan_.each_turn(controller_, result_.output);
      run_ready(controller_.advance(timers_.begin()->first, [this] { return run_ready({}); }));
    }
    result_.end = {controller_.now(), controller_.skipped()};
    result_.starvation = controller_.starvation();
    for (const pid_t keeper : keepers_) {
      kill(-keeper, SIGKILL);
      waitpid(keeper, nullptr, 0);
    }
    while (run_ready({})) {
    }
    if (const auto& stop_reason = controller_.stop_reason()) {
      result_.stop_reason = stop_reason->reason;
      result_.repeat = stop_reason->repeat;
    }
    return result_;
  }

 private:
  struct Watch {
    Descriptor owned;
    std::function<bool(int)> handle;  ///< false once it is done
  };

  Duration now_real() const { return controller_.now() - controller_.skipped(); }

  void on_ready(int fd, std::function<bool(int)> handle) {
    watches_.emplace(fd, Watch{Descriptor{fd}, std::move(handle)});
  }

  static bool receive(int fd, std::string& text) {
    std::array<char, 4096> piece{};
    const ssize_t size = read(fd, piece.data(), piece.size());
    if (size > 0) text.append(piece.data(), size);
    return size > 0;
  }

  bool run_ready(Duration pause) {
    std::vector<pollfd> polled;
    polled.reserve(watches_.size());
    for (const auto& [fd, watch] : watches_) polled.push_back({fd, POLLIN});
    const timespec span{0, pause.count()};
    bool ran = ppoll(polled.data(), polled.size(), &span, nullptr) > 0;
    for (const pollfd& entry : polled) {
      if (entry.revents != 0 && !watches_.at(entry.fd).handle(entry.fd)) watches_.erase(entry.fd);
    }
    for (; !timers_.empty() && timers_.begin()->first <= controller_.now(); ran = true) {
      timers_.extract(timers_.begin()).mapped()();
    }
    return ran;
  }

  void start(const std::map<std::string, std::string>& environment, int output) {
    std::list<std::string> entries;
    std::vector<char*> pointers;
    pointers.reserve(environment.size() + 1);
    for (const auto& [name, value] : environment) {
      pointers.push_back(entries.emplace_back(fmt::format("{}={}", name, value)).data());
    }
    pointers.push_back(nullptr);
    const pid_t keeper = fork();
    if (keeper == 0) keep(plan_.command, pointers, output);
    setpgid(keeper, keeper);
    keepers_.push_back(keeper);
    controller_.watch(keeper);
    on_ready(static_cast<int>(syscall(SYS_pidfd_open, keeper, 0)), [this, keeper](int) {
      if (waitpid(keeper, nullptr, 0) == keeper) controller_.forget(keeper);
      std::erase(keepers_, keeper);
      return false;
    });
  }

  std::uint16_t open_upstream() {
    const auto [listener, port] = listen_on_loopback();
    controller_.allow(port);
    on_ready(listener, [this](int fd) {
      on_ready(accept4(fd, nullptr, nullptr, SOCK_CLOEXEC),
               [this, request = std::string{}](int peer) mutable {
                 const bool open = receive(peer, request);
                 if (!request.ends_with("\r\n\r\n")) return open;
                 if (plan_.hangs_up && plan_.hangs_up()) return false;
                 answer(peer, std::exchange(request, {}));
                 return open;
               });
      return true;
    });
    return port;
  }

  void answer(int peer, const std::string& request) {
    result_.requests.push_back({controller_.now(), controller_.skipped()});
    const auto status = number_after(request, "/").value_or(0);
    const std::chrono::milliseconds delay{number_after(request, fmt::format("/{}/", status)).value_or(0)};
    if (status == 0) return;
    timers_.emplace(controller_.now() + delay, [peer, status] {
      const auto reply = fmt::format("HTTP/1.1 {} X\r\nContent-Length: 0\r\n\r\n", status);
      send(peer, reply.data(), reply.size(), MSG_NOSIGNAL);
    });
  }

  std::uint16_t open_blackhole() {
    const auto [listener, port] = listen_on_loopback();
    blackhole_ = Descriptor{listener};
    const int hops = 255;  // more than any packet has left, so each is dropped
    if (setsockopt(listener, IPPROTO_IP, IP_MINTTL, &hops, sizeof hops) != 0) fail_to("drop packets");
    controller_.allow(port);
    controller_.drop_connects(port, true);
    timers_.emplace(plan_.blackhole_ends, [this, hole = port] { controller_.drop_connects(hole, false); });
    return port;
  }

  const Plan& plan_;
  Controller controller_;
  Result result_;
  Descriptor blackhole_;
  std::vector<pid_t> keepers_;
  std::map<int, Watch> watches_;
  std::multimap<Duration, std::function<void()>> timers_;
};

}  // namespace

std::pair<int, std::uint16_t> listen_on_loopback() {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener, any, size) != 0 || listen(listener, 64) != 0 || getsockname(listener, any, &size) != 0) {
    fail_to("listen");
  }
  return {listener, ntohs(address.sin_port)};
}

Result run(const Plan& plan) { return Loop{plan}.finish(); }

}  // namespace brownout::warp::rig
