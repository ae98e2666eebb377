// What warp must skip, and by exactly how much.

#include <filesystem>
#include <future>

#include <fmt/format.h>

#include "harness/clocks/warp/proc.hpp"
#include "tests/harness/clocks/expectations.hpp"

namespace brownout::warp::rig {
namespace {

TEST(Warp, ThisMachineHasNoObstacle) { EXPECT_EQ(obstacle().value_or(""), ""); }

// Each comes after a first jump, so that a wait until a moment must take the offset into account.
TEST(Warp, SkipsEveryKindOfWait) {
  for (const char* way :
       {"sleep",         "usleep",          "nanosleep",      "thrd_sleep",    "clock_nanosleep",
        "rest_of_sleep", "signals_reset",   "sigtimedwait",   "poll",          "poll_chk",
        "ppoll",         "ppoll_chk",       "select",         "pselect",       "epoll_wait",
        "epoll_pwait",   "epoll_pwait2",    "recv",           "read",          "write",
        "cond_realtime", "cond_monotonic",  "cond_clockwait", "sem_timedwait", "sem_clockwait",
        "mutex",         "rwlock",          "join",           "futex",         "futex_bitset",
        "alarm",         "alarm_cancelled", "setitimer",      "timer",         "timer_absolute",
        "timerfd",       "timerfd_absolute"}) {
    SCOPED_TRACE(way);
    const Result result = run({fmt::format("sleep 30; warp_waits {}", way)});
    EXPECT_EQ(result.output, "ok\n");
    expect_skipped(result, 130s);
  }
}

TEST(Warp, KeepsTheGapsOfEveryLanguage) {
  for (const char* command :
       {"python3 $SOURCES/backoff.py $URL/503/0 sleep", "python3 $SOURCES/backoff.py $URL/503/0 event",
        "python3 $SOURCES/backoff.py $URL/503/0 asyncio", "node $SOURCES/backoff.mjs $URL/503/0",
        "sh $SOURCES/backoff.sh $URL/503/0", "backoff_rust $URL/503/0", "java Backoff $URL/503/0"}) {
    SCOPED_TRACE(command);
    const Result result = run({command});
    EXPECT_EQ(result.stop_reason, "");
    ASSERT_EQ(result.requests.size(), 4U) << result.output;
    const Reading* last = result.requests.data();
    for (const double gap : {1, 8, 64}) {
      // Node rounds its timers to milliseconds, from the start of the loop's turn.
      EXPECT_GE(to_seconds(last[1].now - last->now), gap - 0.002);
      EXPECT_LE(to_seconds(last[1].skipped - last->skipped), gap + 0.005);
      ++last;
    }
    EXPECT_GT(last->skipped, 40s);
  }
}

TEST(Warp, TakesTheEarlierOfTheSubjectsAndTheUpstreamsDeadline) {
  const std::string curl = "curl -q --noproxy '*' -s --max-time 600 -w '%{http_code}' ";
  const Result answered = run({curl + "$URL/200/500000"});
  EXPECT_EQ(answered.output, "200");
  expect_skipped(answered, 500s);
  const Result timed_out = run({curl + "$URL/200/700000"});
  EXPECT_EQ(timed_out.output, "000");
  expect_skipped(timed_out, 600s);
}

TEST(Warp, AClientThatHangsReachesItsLimit) {
  const Result result = run({"bash -c 'exec 3<>/dev/tcp/127.0.0.1/$PORT; read -r line <&3'"});
  EXPECT_TRUE(result.reached_limit);
  expect_skipped(result, 1h);
}

// The poller counts its waits, so one that was cut short or drawn out would show.
TEST(Warp, AThreadThatOnlyPollsSkipsByItselfUntilItWakesAnother) {
  for (const char* words : {"sleep writes", "select closes", "poll signals", "epoll nothing"}) {
    SCOPED_TRACE(words);
    const Result result = run({fmt::format("python3 $SOURCES/poller.py {}", words)});
    expect_skipped(result, 1000s);
    EXPECT_THAT(result.output, testing::StartsWith("child 500\nmask SIGUSR1\n"));
    EXPECT_LT(number_after(result.output, "sleeps").value_or(20'000), 2000);
  }
}

TEST(Warp, APollerIsStoppedByTheUpstreamsDeadline) {
  const Result result = run({"git ls-remote $URL/404/500000/ 2>&1"});
  EXPECT_THAT(result.output, testing::HasSubstr("not found"));
  expect_skipped(result, 500s);
}

TEST(Warp, ConcurrentCallsShareOneClock) {
  const Result result = run({.command = "sleep 100; warp_waits poll", .calls = 5});
  EXPECT_EQ(result.output, "ok\nok\nok\nok\nok\n");
  EXPECT_EQ(result.stop_reason, "");
  EXPECT_GE(result.end.now, 200s);
  EXPECT_LE(result.end.skipped, 200s);
}

TEST(Warp, ParallelRunsHaveClocksOfTheirOwn) {
  const auto sleep = [](int seconds) {
    return run({fmt::format("for i in 1 2 3 4; do sleep {}; done", seconds)});
  };
  auto slow = std::async(std::launch::async, sleep, 500);
  expect_skipped(sleep(25), 100s);
  expect_skipped(slow.get(), 2000s);
}

TEST(Warp, FollowsOrphansAndAlarmsAcrossExec) {
  const Result orphan = run({"(sleep 100 && echo late &); sleep 10"});
  EXPECT_EQ(orphan.output, "late\n");
  expect_skipped(orphan, 100s);
  expect_skipped(run({"perl -e 'alarm 100; exec qw(sleep 1000)'"}), 100s);
}

TEST(Warp, IsNotHeldByWaitsThatCannotEnd) {
  for (const auto& [trick, output] :
       {std::pair{"long_jump", "answered\n"}, std::pair{"held_mutex", "timed out\n"},
        std::pair{"full_window", "timed out\n"}}) {
    SCOPED_TRACE(trick);
    const Result result = run({fmt::format("warp_tricks {}", trick)});
    EXPECT_EQ(result.output, output);
    expect_skipped(result, 100s);
  }
}

TEST(Warp, WorksBesideTheUsersPreload) {
  const Result result = run({"warp_waits sleep", {{"LD_PRELOAD", WARP_PROGRAMS "/libwarp_preload.so"}}});
  EXPECT_EQ(result.output, "sleep 100\nok\n");
  expect_skipped(result, 100s);
}

TEST(Warp, LeavesNoDescriptorOrMappingBehind) {
  const auto held = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); };
  run({"sleep 100"});  // the shim's own memory is made once, and shared by all runs
  const auto before = held();
  expect_skipped(run({"warp_waits timerfd"}), 100s);
  EXPECT_EQ(held(), before);
  EXPECT_THAT(read_proc("/proc/self/maps"), testing::Not(testing::HasSubstr("memfd:brownout")));
}

TEST(Warp, SkipsToAClientsOwnConnectTimeout) {
  const Result result = run({"curl -q --noproxy '*' -s --connect-timeout 60 127.0.0.1:$HOLE; echo $?"});
  EXPECT_EQ(result.output, "28\n");
  expect_skipped(result, 60s);
}

}  // namespace
}  // namespace brownout::warp::rig
