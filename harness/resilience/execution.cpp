#include <algorithm>
#include <utility>

#include <brownout/resilience/detail/callable.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/detail/execution.hpp>
#include <fmt/format.h>

#include "draw.hpp"
#include "without_effect.hpp"

namespace brownout::resilience::detail {
namespace {

Error refusal(std::string type, std::string message) {
  return without_effect(ErrorKind::refused, std::move(type), std::move(message));
}

Error cancellation() { return without_effect(ErrorKind::cancelled, "cancelled", "the call was cancelled"); }

/// Whether the other side was well enough to turn the request down, as with a 404.
bool is_rejection(const Error& error) {
  return error.kind == ErrorKind::permanent && (!error.maybe_applied || error.status / 100 == 4) &&
         error.type != "certificate" && error.type != "invalid_request";
}

Error missed_deadline() { return Error::transient("deadline", "the deadline passed"); }

Counters::Count Counters::* outcome_of(const Error* error) {
  if (!error) return &Counters::succeeded;
  if (error->kind == ErrorKind::cancelled) return &Counters::cancelled;
  return error->kind == ErrorKind::refused ? &Counters::refused : &Counters::failed;
}

}  // namespace

Execution::~Execution() {
  if (era_ != 0) options_.breaker->record(era_, Breaker::Verdict::neither, {}, clock_of(context_));
  if (in_bulkhead_) options_.bulkhead->leave(turn_);
}

Order Execution::next() {
  if (!begun_) {
    begin();
  } else if (!done_) {
    expire();
  }
  if (flying_ > 0) {
    if (const std::optional<Order> order = next_stop()) return *order;
  }
  if (done_) return {Order::finish};
  return flying_ == 0 ? when_idle() : when_busy();
}

void Execution::succeeded(int attempt) {
  Flight* flight = find(attempt);
  if (!flight) return;
  if (timed_) time_attempt(*flight);
  *flight = {};
  --flying_;
  winner_ = attempt;
  if (context_.sink) report("attempt", "succeeded", attempt);
  verdict_ = Breaker::Verdict::success;
  finish();
}

/// Time comes before cancellation: an outer timeout arrives as both, and the breaker must count it.
void Execution::failed(int attempt, Error error) {
  for (Error& undo : std::exchange(error.failed_undos, {})) failed_undos_.push_back(std::move(undo));
  Flight* flight = find(attempt);
  if (!flight) return;
  const bool late = flight->limit != never && now() >= flight->limit;
  const bool stopped = cancelled_ || context_.stop.stop_requested();
  if (!late && (!stopped || error.kind == ErrorKind::cancelled)) return land(*flight, std::move(error));
  // What a callable says after it was told to stop is most likely an effect of the stop. So a permanent
  // error is not taken for the other side's word that nothing was done.
  Error reason = late ? overdue(*flight) : cancellation();
  reason.maybe_applied = error.maybe_applied || error.kind == ErrorKind::permanent;
  reason.unrepeatable = error.unrepeatable;
  reason.retry_after = error.retry_after;
  if (error.type != "aborted") reason.suppressed.push_back(std::move(error));
  land(*flight, std::move(reason));
}

Error Execution::take_error() {
  error_->failed_undos = std::move(failed_undos_);
  return std::move(*error_);
}

// What every successful call runs is inlined, which saves a tenth of its cost.
[[gnu::always_inline]] inline void Execution::begin() {
  begun_ = true;
  timed_ = (options_.breaker && options_.breaker->options_.slow) ||
           (options_.bulkhead && options_.bulkhead->options_.adaptive);
  const Moment own_deadline = options_.deadline ? later(now(), *options_.deadline) : never;
  deadline_ = std::min(context_.deadline, own_deadline);
  callers_deadline_ = deadline_ < std::min(own_deadline, context_.inherited.policy_deadline);
  expire();
  if (done_) return;
  if (context_.inherited.enclosure.nest && !begin_write()) return;
  if (options_.breaker && !undoing() && !pass_breaker()) return;
  if (options_.throttle && !undoing() && !pass_throttle()) return;
  if (options_.bulkhead) enter_bulkhead();
  if (options_.budget && !done_) options_.budget->earn();
}

bool Execution::begin_write() {
  if (shared_.effect() == Effect::read) return true;
  counted_as_write_ = Nest::begin_write(context_.inherited.enclosure, shared_.effect());
  if (!counted_as_write_)
    interrupt("call",
              refusal("repeated_write", "another attempt may have made this write, which has no key"));
  return counted_as_write_;
}

[[gnu::always_inline]] inline bool Execution::pass_breaker() {
  const Breaker::Admission admission = options_.breaker->admit(clock_of(context_));
  era_ = admission.era;
  if (admission.half_opened) report("breaker", "half_opened");
  if (era_ != 0) return true;
  if (error_) {
    give_up("the circuit is open");
    return false;
  }
  Error error = refusal("circuit_open", "the circuit is open");
  if (admission.retry_after > Duration::zero()) error.retry_after = admission.retry_after;
  interrupt("breaker", std::move(error));
  return false;
}

/// The breaker may have opened while the call waited.
bool Execution::still_admitted() { return era_ == 0 || options_.breaker->is_current(era_) || pass_breaker(); }

bool Execution::pass_throttle() {
  const double rate = options_.throttle->refusal_rate(now());
  if (rate == 0 || draw(context_.random) >= rate) return true;
  options_.throttle->record(false, now());
  interrupt("throttle", refusal("overloaded", "too many recent calls have failed"));
  return false;
}

void Execution::enter_bulkhead() {
  in_bulkhead_ = options_.bulkhead->enter(turn_, undoing());
  if (!in_bulkhead_) return interrupt("bulkhead", refusal("bulkhead_full", "too many calls at once"));
  if (!turn_.stop_possible()) return;
  queue_until_ = std::min(later(now(), options_.bulkhead->options_.max_wait), never - Duration(1));
  report("bulkhead", "queued");
}

/// An attempt that is under way is waited for, since only it knows whether it had an effect.
[[gnu::always_inline]] inline void Execution::expire() {
  cancelled_ = cancelled_ || context_.stop.stop_requested();
  if (flying_ > 0) return;
  if (deadline_ != never && now() >= deadline_) return interrupt("call", missed_deadline());
  if (cancelled_) interrupt("call", cancellation());
}

std::optional<Order> Execution::next_stop() {
  const Moment moment = now();
  for (Flight& flight : flights_) {
    if (flight.attempt == 0 || flight.stopping || !(done_ || cancelled_ || moment >= flight.limit)) continue;
    if (done_) report("attempt", "abandoned", flight.attempt);
    flight.stopping = true;
    hedge_at_ = never;
    return Order{Order::stop, flight.attempt};
  }
  return std::nullopt;
}

[[gnu::always_inline]] inline Order Execution::when_idle() {
  if (turn_.stop_possible()) {
    if (const std::optional<Order> order = await_turn()) return *order;
  }
  if (not_before_ != Moment::min()) {
    if (now() < not_before_) return {Order::wait, 0, not_before_};
    if (!still_admitted()) return {Order::finish};
  }
  if (options_.rate_limiter && !std::exchange(paced_, true)) {
    if (const std::optional<Order> order = await_pace()) return *order;
  }
  paced_ = false;
  hedges_ = 0;
  if (started_ > 0) count(&Counters::retries);
  return launch();
}

std::optional<Order> Execution::await_turn() {
  if (!turn_.stop_requested()) {
    if (now() < queue_until_) return Order{Order::wait, 0, std::min(queue_until_, deadline_)};
    if (!undoing()) {
      interrupt("bulkhead", refusal("bulkhead_full", "no place came free in time"));
      return Order{Order::finish};
    }
    options_.bulkhead->overtake(turn_);
  }
  turn_ = std::stop_source(std::nostopstate);
  if (!still_admitted()) return Order{Order::finish};
  return std::nullopt;
}

std::optional<Order> Execution::await_pace() {
  const Moment moment = now();
  RateLimiter& limiter = *options_.rate_limiter;
  const std::optional<Moment> start =
      undoing() ? limiter.reserve_by(moment, deadline_) : limiter.reserve(moment, deadline_);
  if (!start) {
    interrupt("rate_limiter", refusal("rate_limited", "the rate limit allows no attempt in time"));
    return Order{Order::finish};
  }
  if (*start <= moment) return std::nullopt;
  not_before_ = *start;
  report("rate_limiter", "waiting", started_ + 1, nullptr, *start - moment);
  return Order{Order::wait, 0, not_before_};
}

Order Execution::when_busy() {
  if (const Moment moment = hedge_at_ == never ? Moment::min() : now(); moment >= hedge_at_) {
    hedge_at_ = never;
    // A hedge is a luxury: it neither waits for the rate limiter nor overdraws the budget.
    const bool admitted = (era_ == 0 || options_.breaker->is_current(era_)) && !would_repeat_write();
    const bool paid = admitted && (!options_.budget || options_.budget->spend());
    if (paid && (!options_.rate_limiter || options_.rate_limiter->reserve(moment, moment))) {
      ++hedges_;
      count(&Counters::hedges);
      report("hedge", "started", started_ + 1);
      return launch();
    }
    if (paid && options_.budget) options_.budget->refund();
    report("hedge", "skipped");
  }
  Moment until = hedge_at_;
  for (const Flight& flight : flights_) until = std::min(until, flight.stopping ? never : flight.limit);
  return {Order::wait, 0, until};
}

[[gnu::always_inline]] inline Order Execution::launch() {
  Flight& flight = *std::ranges::find(flights_, 0, &Flight::attempt);
  flight.attempt = ++started_;
  flight.limit = options_.timeout ? std::min(deadline_, later(now(), *options_.timeout)) : deadline_;
  if (timed_) flight.began = now();
  count(&Counters::attempts);
  ++flying_;
  const bool may_hedge = options_.hedge && hedges_ < options_.hedge->extra &&
                         started_ < options_.retry.attempts && shared_.effect() != Effect::unkeyed_write;
  hedge_at_ = may_hedge ? later(now(), options_.hedge->after) : never;
  if (context_.sink) report("attempt", "started", started_);
  return {Order::start, started_, flight.limit};
}

Execution::Flight* Execution::find(int attempt) {
  if (done_ || attempt == 0) return nullptr;
  for (Flight& flight : flights_) {
    if (flight.attempt == attempt) return &flight;
  }
  return nullptr;
}

void Execution::land(Flight& flight, Error error) {
  --flying_;
  hedge_at_ = never;
  maybe_applied_ = maybe_applied_ || error.maybe_applied;
  unrepeatable_ = unrepeatable_ || error.unrepeatable;
  judge(flight, error);
  report("attempt", "failed", std::exchange(flight, {}).attempt, &error);
  // A hint holds for the call, whichever of the attempts that ran side by side was given it.
  const Moment moment = now();
  if (not_before_ > later(moment, error.retry_after.value_or(Duration::zero())))
    error.retry_after = not_before_ - moment;
  not_before_ = later(moment, error.retry_after.value_or(Duration::zero()));
  error_ = std::make_unique<Error>(std::move(error));
  // Another attempt may yet succeed, unless the request itself is at fault.
  if (flying_ > 0 && error_->kind != ErrorKind::permanent) return;
  if (!is_covered()) return give_up("the error is not one to retry");
  if (flying_ == 0) plan_retry();
}

/// What a failed attempt says about the other side. One that its caller cut short says nothing new.
void Execution::judge(const Flight& flight, const Error& error) {
  if (timed_) time_attempt(flight);
  const bool timed_out = error.type == "timeout" || error.type == "deadline";
  if (timed_out) count(&Counters::timeouts);
  // I/O that was given `time_left()` in whole milliseconds ends a little before the deadline.
  const bool impatient =
      timed_out && callers_deadline_ && later(now(), std::chrono::milliseconds(2)) >= deadline_;
  if (impatient || error.kind == ErrorKind::cancelled) return;
  using enum Breaker::Verdict;
  const bool failed = error.kind == ErrorKind::transient || error.kind == ErrorKind::throttled;
  verdict_ = failed ? failure : is_rejection(error) ? success : neither;
}

void Execution::time_attempt(const Flight& flight) { took_ = now() - flight.began; }

/// A predicate that throws must not cost the caller the error, or its undos.
bool Execution::is_covered() {
  try {
    return covers(options_.retry, *error_);
  } catch (...) {
    error_->suppressed.push_back(classify(caught()));
    return false;
  }
}

bool Execution::would_repeat_write() const {
  const Nest* nest = shared_.made_nest();
  return unrepeatable_ || (maybe_applied_ && shared_.effect() == Effect::unkeyed_write) ||
         (nest && nest->forbids_repeat());
}

bool Execution::is_key_undone() {
  if (undoing()) return false;
  const Nest* nest = shared_.made_nest();
  return nest ? nest->undone_keys().has({}, shared_.key()) : is_undone_around(context_, {}, context_.key);
}

/// Nothing if the user's function throws.
std::optional<Duration> Execution::next_wait() {
  const Retry& retry = options_.retry;
  try {
    if (const auto chosen = retry.delay ? retry.delay(waits_, *error_) : std::nullopt) return chosen;
    return backoff(retry, waits_, last_wait_, draw(context_.random));
  } catch (...) {
    error_->suppressed.push_back(classify(caught()));
    return std::nullopt;
  }
}

bool Execution::spend_budget() { return !options_.budget || undoing() || options_.budget->spend(); }

void Execution::plan_retry() {
  const Retry& retry = options_.retry;
  if (started_ >= retry.attempts) return give_up("no attempts are left");
  if (would_repeat_write()) return give_up("the write may have taken effect, and has no key");
  if (!failed_undos_.empty()) return give_up("an undo failed, which a success would hide");
  if (is_key_undone()) return give_up("the write under this key was undone");
  const Moment moment = now();
  if (not_before_ > later(moment, retry.longest_hint)) return give_up("Retry-After asks for too long a wait");
  const std::optional<Duration> wait = next_wait();
  if (!wait) return give_up("the wait could not be worked out");
  last_wait_ = *wait;
  ++waits_;
  not_before_ = std::max(not_before_, later(moment, last_wait_));
  if (not_before_ >= deadline_) return give_up("the wait would outlast the deadline");
  if (!spend_budget()) return give_up("the retry budget is spent");
  report("retry", "waiting", started_, error_.get(), not_before_ - moment);
}

void Execution::give_up(std::string_view reason) {
  if (options_.retry.attempts > 1) {
    emit(context_, {"retry", "gave_up", options_.name, started_, error_.get(), {}, reason});
  }
  finish();
}

/// Ends the call for a reason on this side, which says nothing new about the other.
void Execution::interrupt(std::string_view component, Error error) {
  report(component, error.kind == ErrorKind::refused ? "refused" : "interrupted", 0, &error);
  if (error_) error.suppressed.push_back(std::move(*error_));
  error_ = std::make_unique<Error>(std::move(error));
  finish();
}

[[gnu::always_inline]] inline void Execution::finish() {
  done_ = true;
  if (winner_ == 0) {
    settle_fate();
    if (error_->source.empty()) error_->source = options_.name;
    if (started_ > 1 || error_->attempts == 0) error_->attempts = started_;
  }
  if (options_.counters) count(outcome_of(winner_ == 0 ? error_.get() : nullptr));
  tell_shared_parts();
}

/// Tells the caller, and the calls around this one, what a failed call may have left.
void Execution::settle_fate() {
  const Nest* nest = shared_.made_nest();
  maybe_applied_ = maybe_applied_ || flying_ > 0 || (nest && nest->has_writes());
  const bool key_is_lost =
      shared_.effect() == Effect::keyed_write && (context_.key.empty() || context_.inherited.key_is_fresh);
  error_->maybe_applied = maybe_applied_;
  error_->unrepeatable = would_repeat_write() || (maybe_applied_ && key_is_lost);
  if (counted_as_write_ && !maybe_applied_) Nest::take_back(context_.inherited.enclosure, shared_.effect());
}

[[gnu::always_inline]] inline void Execution::tell_shared_parts() {
  if (verdict_ != Breaker::Verdict::neither) {
    const bool failed = verdict_ == Breaker::Verdict::failure;
    if (options_.throttle) options_.throttle->record(!failed, now());
    if (in_bulkhead_ && options_.bulkhead->options_.adaptive) {
      const Moment moment = now();
      options_.bulkhead->learn(failed, moment - took_, moment);
    }
  }
  if (era_ == 0) return;
  const auto state = options_.breaker->record(std::exchange(era_, 0), verdict_, took_, clock_of(context_));
  if (state == BreakerState::open) {
    count(&Counters::breaker_openings);
    report("breaker", "opened", 0, winner_ == 0 ? error_.get() : nullptr);
  }
  if (state == BreakerState::closed) report("breaker", "closed");
}

void Execution::report(std::string_view component, std::string_view action, int attempt, const Error* error,
                       std::optional<Duration> wait) const {
  emit(context_, {component, action, options_.name, attempt, error, wait});
}

Error Execution::overdue(const Flight& flight) const {
  if (flight.limit == deadline_) return missed_deadline();
  const std::chrono::duration<double> timeout = *options_.timeout;
  return Error::transient("timeout", fmt::format("timed out after {} s", timeout.count()));
}

}  // namespace brownout::resilience::detail
