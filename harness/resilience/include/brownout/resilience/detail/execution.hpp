#pragma once

#include <array>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/nest.hpp>
#include <brownout/resilience/policy.hpp>

namespace brownout::resilience::detail {

/// What a driver must do next.
struct Order {
  enum What {
    start,  ///< begin `attempt`, which has until `until`
    stop,   ///< ask `attempt` to stop, and still report how it ends
    wait,   ///< until `until`, or an attempt ends, or the call's stop or `turn()` is requested
    finish,
  };
  What what;
  int attempt = 0;
  Moment until = never;
};

/// One call under a policy. It makes every decision and does no I/O: a driver asks `next()`, obeys, and
/// reports how attempts end. Its breaker and bulkhead places are freed however the call ends.
class Execution {
 public:
  /// The policy and the context must outlive it.
  Execution(const Policy& policy, Effect effect, const Context& context)
      : options_(policy.options()), context_(context), shared_(effect, context) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  Order next();
  /// What the callable sees of an order to start.
  Attempt attempt_for(const Order& order, std::stop_token stop) {
    return {context_, order.attempt, order.until, std::move(stop), &shared_};
  }
  void succeeded(int attempt);
  void failed(int attempt, Error error);
  /// For a cancellation that does not come through the context.
  void cancel() { cancelled_ = true; }
  /// Whether it has seen a cancellation, and only waits for its attempts to end.
  bool is_cancelled() const { return cancelled_; }

  /// Requested when the call's turn in a bulkhead's queue comes.
  std::stop_token turn() const { return turn_.get_token(); }
  /// The attempt that succeeded, or 0.
  int winner() const { return winner_; }
  /// Once finished without a winner.
  Error take_error();

 private:
  struct Flight {
    int attempt = 0;  ///< 0 for a free slot
    bool stopping = false;
    Moment limit = never;
    Moment began = {};  ///< only if something learns from how long attempts take
  };

  void begin();
  bool begin_write();
  bool pass_breaker();
  bool still_admitted();
  bool pass_throttle();
  void enter_bulkhead();
  std::optional<Order> await_turn();
  std::optional<Order> await_pace();
  void expire();
  std::optional<Order> next_stop();
  Order when_idle();
  Order when_busy();
  Order launch();
  Flight* find(int attempt);
  void land(Flight& flight, Error error);
  void judge(const Flight& flight, const Error& error);
  void time_attempt(const Flight& flight);
  bool is_covered();
  bool would_repeat_write() const;
  bool is_key_undone();
  std::optional<Duration> next_wait();
  bool spend_budget();
  void plan_retry();
  void give_up(std::string_view reason);
  void interrupt(std::string_view component, Error error);
  void finish();
  void settle_fate();
  void tell_shared_parts();
  void count(Counters::Count Counters::* counter) const {
    if (options_.counters) ++(*options_.counters.*counter);
  }
  void report(std::string_view component, std::string_view action, int attempt = 0,
              const Error* error = nullptr, std::optional<Duration> wait = {}) const;
  Error overdue(const Flight& flight) const;
  bool undoing() const { return context_.inherited.undoing; }
  Moment now() const { return clock_of(context_).now(); }

  const PolicyOptions& options_;
  const Context& context_;
  std::array<Flight, 1 + Hedge::most_extra> flights_;
  Moment deadline_ = never;
  Moment not_before_ = Moment::min();  ///< the next attempt, by backoff, hint or rate limiter
  Moment hedge_at_ = never;
  Moment queue_until_ = never;
  Duration last_wait_{};
  Duration took_{};                                       ///< the last attempt, if `timed_`
  Breaker::Verdict verdict_ = Breaker::Verdict::neither;  ///< the last that was heard of the other side
  Breaker::Era era_ = 0;                                  ///< not 0 while the breaker awaits a verdict
  std::stop_source turn_{std::nostopstate};
  int started_ = 0;
  int flying_ = 0;
  int hedges_ = 0;  ///< since the last wait
  int waits_ = 0;
  int winner_ = 0;
  bool begun_ = false;
  bool done_ = false;
  bool cancelled_ = false;
  bool in_bulkhead_ = false;
  bool paced_ = false;  ///< the next attempt has its place in the rate limiter
  bool maybe_applied_ = false;
  bool unrepeatable_ = false;      ///< by the word of an attempt's error
  bool counted_as_write_ = false;  ///< by the calls around it
  bool timed_ = false;
  bool callers_deadline_ = false;  ///< `deadline_` is no policy's
  SharedByAttempts shared_;
  std::unique_ptr<Error> error_;
  std::vector<Error> failed_undos_;  ///< of a rollback inside any attempt
};

}  // namespace brownout::resilience::detail
