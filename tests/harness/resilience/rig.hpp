#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <brownout/resilience.hpp>
#include <brownout/resilience/asio.hpp>
#include <gmock/gmock.h>

namespace brownout::resilience::test {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline Error busy() { return *http_error(503); }
inline Error down() { return Error::not_applied("connection", "refused"); }
inline Error lost() { return Error::transient("connection", "reset"); }
inline Error denied() { return *http_error(401); }

/// Ends only when it is told to stop.
inline Result<void> hang(const Attempt& attempt) {
  EXPECT_FALSE(attempt.sleep(1h));
  return Error::transient("aborted", "told to stop");
}

inline Retry exact(int attempts) { return {.attempts = attempts, .jitter = Jitter::none()}; }

/// What an attempt does: it takes a while, then fails, or answers with its own number.
struct Move {
  std::optional<Error> error = {};
  Duration takes = {};
};

/// Moves in turn; the last repeats.
using Script = std::vector<Move>;

/// Runs calls on a manual clock, and records what they do.
struct Rig {
  Rig() {
    context.clock = &clock;
    context.random = seeded_random(1);
    context.sink = [this](const Event& event) { events.push_back(event); };
  }

  double seconds() { return std::chrono::duration<double>(clock.now().time_since_epoch()).count(); }

  /// Waits on the manual clock. Like Asio's own operations, it throws when it is cancelled.
  asio::awaitable<void> nap(Duration duration) {
    asio::steady_timer gate(co_await asio::this_coro::executor, never);
    bool rung = false;
    const Clock::AlarmId alarm = clock.at(later(clock.now(), duration), [&] {
      rung = true;
      gate.cancel();
    });
    try {
      co_await gate.async_wait(asio::use_awaitable);
    } catch (const boost::system::system_error&) {
      clock.cancel(alarm);
      if (!rung) throw;
    }
  }

  const Move& begin(const Script& script, const Attempt& attempt) {
    starts.push_back(seconds());
    return script.at(std::min<std::size_t>(attempt.number(), script.size()) - 1);
  }

  asio::awaitable<Result<int>> play(const Script& script, const Attempt& attempt) {
    const Move& move = begin(script, attempt);
    if (move.takes > 0s) co_await nap(move.takes);
    if (move.error) co_return *move.error;
    co_return attempt.number();
  }

  asio::awaitable<Result<int>> task(const Policy& policy, Script script) {
    return async_run(policy,
                     Operation{effect, [this, script = std::move(script)](
                                           const Attempt& attempt) { return play(script, attempt); }},
                     context);
  }

  template <class T>
  static asio::awaitable<void> keep(asio::awaitable<T> task, std::optional<T>& result) {
    result.emplace(co_await std::move(task));
  }

  template <class T>
  void spawn(asio::awaitable<T> task, std::optional<T>& result) {
    asio::co_spawn(io, keep(std::move(task), result),
                   asio::bind_cancellation_slot(signal.slot(), [](const std::exception_ptr& exception) {
                     if (exception) std::rethrow_exception(exception);
                   }));
  }

  /// The harness's own loop: poll until idle, then jump to the next alarm.
  void drain() {
    do {
      io.restart();
      io.poll();
    } while (clock.ring_next());
  }

  template <class T>
  T finish(asio::awaitable<T> task) {
    std::optional<T> result;
    spawn(std::move(task), result);
    drain();
    return std::move(result).value();
  }

  template <class T>
  T finish(T outcome) {
    return outcome;
  }

  template <class Driver>
  Result<int> call(const Policy& policy, const Script& script) {
    if constexpr (std::is_same_v<Driver, Asio>) {
      return finish(task(policy, script));
    } else {
      const auto attempt_once = [&](const Attempt& attempt) -> Result<int> {
        const Move& move = begin(script, attempt);
        if (!attempt.sleep(move.takes)) return Error::permanent("aborted", "told to stop");
        if (move.error) return *move.error;
        return attempt.number();
      };
      return run(policy, Operation{effect, attempt_once}, context);
    }
  }

  /// Its handler notes the undos that fail.
  template <class Driver>
  Rollback<Driver> rollback(const Context& made_in) {
    const auto note = [this](const Error& error) { told.push_back(describe(error)); };
    if constexpr (std::is_same_v<Driver, Asio>) {
      return {made_in, note, io.get_executor()};
    } else {
      return {made_in, note};
    }
  }

  void cancel_at(Duration moment) {
    context.stop = stop.get_token();
    clock.at(Moment(moment), [this] { stop.request_stop(); });
  }

  std::vector<std::string> actions(std::string_view component) const {
    std::vector<std::string> found;
    for (const Event& event : events) {
      if (event.component == component) found.push_back(event.action);
    }
    return found;
  }

  std::vector<std::string> told;
  asio::cancellation_signal signal;
  asio::io_context io;
  ManualClock clock;
  Context context;
  Effect effect = Effect::read;  ///< of `call` and `task`
  std::stop_source stop;
  std::vector<Event> events;
  std::vector<double> starts;  ///< of the attempts, in seconds
};

using Drivers = testing::Types<Blocking, Asio>;

struct DriverName {
  template <class Driver>
  static std::string GetName(int index) {
    return std::to_string(index);  // CMake's test discovery knows only numbers
  }
};

}  // namespace brownout::resilience::test
