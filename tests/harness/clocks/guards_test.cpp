// The ways in which a jump could be wrong without anyone noticing.

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "harness/clocks/warp/proc.hpp"
#include "tests/harness/clocks/expectations.hpp"

namespace brownout::warp::rig {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

void expect_no_jump(const Result& result, const std::string& last_output) {
  EXPECT_THAT(result.output, EndsWith(last_output));
  EXPECT_EQ(result.stop_reason, "");
  EXPECT_EQ(result.end.skipped.count(), 0);
}

std::vector<double> numbers_in(const std::string& text) {
  std::istringstream words{text};
  return {std::istream_iterator<double>{words}, {}};
}

class Guard : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string folder_ = testing::TempDir() + "warp-XXXXXX";
};

TEST_F(Guard, AThreadThatUsesNoCpuIsNotThereforeIdle) {
  expect_no_jump(run({"warp_tricks starved"}), "answered\n");
  int turns = 0;
  const auto resume_later = [&](Controller&, const std::string& output) {
    const auto worker = number_after(output, "stopped");
    if (worker && ++turns > 100) kill(static_cast<pid_t>(*worker), SIGCONT);
  };
  expect_no_jump(run({.command = "warp_tricks stopped", .each_turn = resume_later}), "answered\n");
}

TEST_F(Guard, MeasuresHowLongTheSubjectWaitedForACpu) {
  const Result result = run({"warp_tricks starved_then_sleeps"});
  expect_skipped(result, 100s);
  EXPECT_GT(result.starvation, 20ms);
  EXPECT_LT(result.starvation, result.end.now - result.end.skipped);
}

TEST_F(Guard, WorkThatMovesBetweenSleepersIsNotIdleness) {
  expect_no_jump(run({"warp_tricks relay"}), "answered\n");
  expect_no_jump(run({"timeout 100 sh -c 'for i in $(seq 40); do echo $i | cat | cat; done' | tail -1"}),
                 "40\n");
}

TEST_F(Guard, TheSecondSnapshotSeesAThreadThatRanAndSleepsAgain) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  char byte = 0;
  const pid_t echo = fork();
  if (echo == 0) {
    close(ends[0]);
    while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) {
    }
    _exit(0);
  }
  Controller controller;
  controller.watch(echo);
  // The controller's second look at the event loop in a turn lies between its snapshots.
  int looks = 0;
  int echoes = 0;
  const auto stir_unseen = [&] {
    if (++looks == 2 && echoes < 50) {
      EXPECT_EQ(write(ends[0], &byte, 1), 1);
      EXPECT_EQ(read(ends[0], &byte, 1), 1);
      std::this_thread::sleep_for(1ms);
      ++echoes;
    } else if (looks == 2) {
      echoes = 51;
    }
    return false;
  };
  for (; controller.now() < 1min; looks = 0) std::this_thread::sleep_for(controller.advance(1h, stir_unseen));
  EXPECT_EQ(echoes, 51);
  EXPECT_GT(controller.skipped(), 59min);
  close(ends[0]);
  close(ends[1]);
  waitpid(echo, nullptr, 0);
}

TEST_F(Guard, BytesHeldByNagleAreWaitedFor) { expect_no_jump(run({"warp_tricks nagle"}), "4 answers\n"); }

TEST_F(Guard, ACloseThatAnotherRunsForkDelaysIsWaitedFor) {
  pid_t bystander = 0;
  const auto fork_first = [&] {
    bystander = fork();
    if (bystander == 0) _exit(usleep(100000));
    return true;
  };
  expect_no_jump(run({.command = "curl -q --noproxy '*' -s -m 100 $URL; echo $?", .hangs_up = fork_first}),
                 "52\n");
  EXPECT_EQ(waitpid(bystander, nullptr, 0), bystander);
}

TEST_F(Guard, ACallerThatAFullQueueDroppedIsWaitedFor) {
  std::vector<Descriptor> callers;
  bool holding = false;
  const auto call_twice = [&](Controller& controller, const std::string& output) {
    if (!std::exchange(holding, true)) controller.hold();
    const auto port = number_after(output, "port");
    if (!port || !callers.empty()) return;
    const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(*port)), {htonl(INADDR_LOOPBACK)}};
    while (callers.size() < 2) {
      const int caller = callers.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)).number();
      EXPECT_EQ(connect(caller, reinterpret_cast<const sockaddr*>(&address), sizeof address), -1);
    }
    controller.release();
  };
  const Result result = run({.command = "warp_tricks short_queue", .each_turn = call_twice});
  EXPECT_THAT(result.output, EndsWith("served 2\n"));
  EXPECT_LE(result.end.skipped, 1s);
}

TEST_F(Guard, NothingJumpsDuringAHold) {
  bool holding = false;
  const auto hold = [&](Controller& controller, const std::string&) {
    if (!std::exchange(holding, true)) controller.hold();
  };
  expect_no_jump(run({.command = "timeout 0.2 sleep 100; echo $?", .each_turn = hold}), "124\n");
}

TEST_F(Guard, AnUnhookedWaitEndsWarpAndTheRunGoesOnInRealTime) {
  const Result result =
      run({.command = "warp_tricks raw_sleep; timeout 0.1 sleep 100; echo $?", .stops_on_distrust = false});
  EXPECT_EQ(result.output, "slept\n124\n");
  EXPECT_EQ(result.end.skipped.count(), 0);
  EXPECT_GE(result.end.now, 1100ms);
}

TEST_F(Guard, RefusesWhatItCannotFollow) {
  for (const auto& [command, reason] : std::vector<std::pair<std::string, std::string>>{
           {"while :; do warp_tricks raw_sleep; done", "warp_tricks waits in a way that warp cannot follow"},
           {"warp_tricks raw_socket_timeout", "waits in a way that warp cannot follow"},
           {"warp_tricks raw_timer", "has a POSIX timer that warp cannot move"},
           {"warp_tricks raw_timerfd", "sets a timerfd without the C library"},
           {"warp_tricks raw_alarm", "uses the clock without the C library"},
           {"warp_tricks own_signal", "handles signal 59"},
           {"warp_tricks datagram", "holds a UDP socket"},
           {"warp_tricks bare_shell", "starts a shell without LD_PRELOAD"},
           {"BROWNOUT_WARP=/dev/null sleep 100", "sleep ignores LD_PRELOAD"},
           {"warp_static date", "warp_static, a static program"},
           {"backoff_go $URL/503/0", "backoff_go, a Go program"},
           {"bash -c 'exec 3<>/dev/tcp/127.0.0.1/$HOLE'", "the kernel's own timeout"}}) {
    SCOPED_TRACE(command);
    expect_refused(run({command}), reason);
  }
}

TEST_F(Guard, RefusesATimeoutInAnIoRing) {
  const Result result = run({"warp_tricks ring_timeout"});
  if (result.output == "no io_uring\n") GTEST_SKIP() << "this system has no io_uring to guard against";
  expect_refused(result, "waits through io_uring");
}

TEST_F(Guard, RefusesAChangeOfUser) {
  if (getuid() != 0) GTEST_SKIP() << "only root can change its user";
  expect_refused(run({"perl -e '($<, $>) = (65534, 65534); exec q(/bin/date)'"}), "as another user");
}

TEST_F(Guard, LetsLibcsOwnStaticProgramPass) {
  expect_skipped(run({"/sbin/ldconfig -p | wc -l; sleep 100"}), 100s);
}

TEST_F(Guard, ARunThatHasJumpedMustBeRepeated) {
  const Result result = run({"sleep 100; warp_tricks raw_timer"});
  EXPECT_THAT(result.stop_reason, HasSubstr("POSIX timer"));
  EXPECT_TRUE(result.repeat);
  EXPECT_LE(result.end.skipped, 100s);
}

TEST_F(Guard, ABlackholeThatEndsDuringAWarpedConnectVoidsTheRun) {
  const Result result = run({.command = "bash -c 'exec 3<>/dev/tcp/127.0.0.1/$HOLE'", .blackhole_ends = 30s});
  EXPECT_THAT(result.stop_reason, HasSubstr("a blackhole ends during a connect"));
  EXPECT_TRUE(result.repeat);
}

TEST_F(Guard, RefusesAnotherServer) {
  const auto [listener, port] = listen_on_loopback();
  const Descriptor other{listener};
  const std::string reason = fmt::format("127.0.0.1 port {})", port);
  for (const char* command :
       {"bash -c 'exec 3<>/dev/tcp/127.0.0.1/$OTHER'; sleep 100",
        "bash -c 'exec 3<>/dev/tcp/::ffff:127.0.0.1/$OTHER'; sleep 100", "warp_tricks raw_connect"}) {
    SCOPED_TRACE(command);
    expect_refused(run({command, {{"OTHER", std::to_string(port)}}}), reason);
  }

  const Descriptor local{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{AF_UNIX};
  (folder_ + "/server").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(local.number(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(listen(local.number(), 1), 0);
  expect_refused(run({fmt::format("curl -q -s --unix-socket {}/server $URL", folder_)}), "/server)");
}

TEST_F(Guard, RefusesAPipeThatIsWrittenFromOutside) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor read_end{ends[0]};
  const Descriptor write_end{ends[1]};
  expect_refused(run({fmt::format("exec cat /proc/{}/fd/{}", getpid(), ends[0])}), "cat reads a pipe");

  const std::string fifo = folder_ + "/fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const Descriptor writer{open(fifo.c_str(), O_RDWR | O_CLOEXEC)};
  expect_refused(run({"exec cat " + fifo}), "cat holds the named pipe");

  expect_skipped(run({"echo ended | sleep 100"}), 100s);
}

TEST_F(Guard, ANewEnvironmentKeepsTheWarpedClock) {
  const Result result = run({"date +%s; env -i sleep 100; env -i date +%s; date +%s"});
  expect_skipped(result, 100s);
  const auto dates = numbers_in(result.output);
  ASSERT_EQ(dates.size(), 3U) << result.output;
  EXPECT_GE(dates[1], dates[0] + 100);
  EXPECT_LE(dates[1], dates[2]);
}

// Each file is written right beside a jump, between two readings of the clock.
TEST_F(Guard, FileTimesFollowTheWarpedClock) {
  const Result result = run({fmt::format(
      "cd {}; date +%s.%N; for file in a b c; do : >$file; date +%s.%N; sleep 100; date +%s.%N; done;"
      "stat -c %.9Y a b c; perl -e 'print join(q( ), map {{ (stat)[9] }} qw(a b c))'",
      folder_)});
  expect_skipped(result, 300s);
  const auto times = numbers_in(result.output);
  ASSERT_EQ(times.size(), 13U) << result.output;
  for (std::size_t file = 0; file < 3; ++file) {
    EXPECT_GE(times[7 + file], times[2 * file] - 0.02);  // the kernel's stamp may be a tick old
    EXPECT_LE(times[7 + file], times[2 * file + 1]);
    EXPECT_NEAR(times[10 + file], times[7 + file], 1);
  }
}

TEST_F(Guard, AFileTimeThatMayLieOnEitherSideOfAJumpVoidsTheRun) {
  const Result result = run({"warp_tricks coarse_stamp"});
  EXPECT_THAT(result.stop_reason, HasSubstr("reads the time of a file"));
  EXPECT_TRUE(result.repeat);
}

/// Forbids this thread to borrow descriptors, as a container does by default.
void forbid_borrowing() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

TEST_F(Guard, WithoutBorrowedDescriptorsOnlyATimerfdIsRefused) {
  std::thread{[] {
    forbid_borrowing();
    expect_skipped(run({"warp_waits recv"}), 100s);
    expect_skipped(run({"warp_waits alarm"}), 100s);
    expect_refused(run({"warp_waits timerfd"}), "this system forbids moving it");
  }}.join();
}

}  // namespace
}  // namespace brownout::warp::rig
