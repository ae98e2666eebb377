#include <algorithm>
#include <utility>

#include <brownout/resilience/detail/callable.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/detail/execution.hpp>
#include <fmt/format.h>

#include "draw.hpp"

namespace brownout::resilience::detail {
namespace {

Error refusal(std::string type, std::string message) {
  return {.kind = ErrorKind::refused, .type = std::move(type), .message = std::move(message)};
}

Error cancellation() {
  return {.kind = ErrorKind::cancelled, .type = "cancelled", .message = "the call was cancelled"};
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
  if (started_ > 0) {
    for (Flight& flight : flights_) {
      if (flight.attempt == 0 || !(flight.abandoned || done_)) continue;
      if (!flight.abandoned) report("attempt", "abandoned", flight.attempt);
      return {Order::abandon, std::exchange(flight, {}).attempt};
    }
  }
  if (done_) return {Order::finish};
  return flying_ == 0 ? when_idle() : when_busy();
}

bool Execution::succeeded(int attempt) {
  Flight* flight = find(attempt);
  if (!flight) return false;
  if (flight->limit != never && now() >= flight->limit) {
    land(*flight, overdue(*flight));
    return false;
  }
  if (timed_) time_attempt(*flight);
  *flight = {};
  winner_ = attempt;
  if (context_.sink) report("attempt", "succeeded", attempt);
  verdict_ = Breaker::Verdict::success;
  finish();
  return true;
}

void Execution::failed(int attempt, Error error) {
  for (Error& undo : std::exchange(error.failed_undos, {})) failed_undos_.push_back(std::move(undo));
  Flight* flight = find(attempt);
  if (!flight) return;
  const bool late = flight->limit != never && now() >= flight->limit;
  const bool stopped = cancelled_ || context_.stop.stop_requested();
  if (!late && (!stopped || error.kind == ErrorKind::cancelled)) return land(*flight, std::move(error));
  // What a callable says after it was told to stop is most likely an effect of the stop.
  Error reason = late ? overdue(*flight) : cancellation();
  reason.maybe_applied = true;
  reason.retry_after = error.retry_after;
  reason.suppressed.push_back(std::move(error));
  land(*flight, std::move(reason));
}

Error Execution::take_error() {
  error_->failed_undos = std::move(failed_undos_);
  return std::move(*error_);
}

void Execution::begin() {
  begun_ = true;
  timed_ = (options_.breaker && options_.breaker->options_.slow) ||
           (options_.bulkhead && options_.bulkhead->options_.adaptive);
  const Moment own_deadline = options_.deadline ? later(now(), *options_.deadline) : never;
  deadline_ = std::min(context_.deadline, own_deadline);
  callers_deadline_ = deadline_ < std::min(own_deadline, context_.inherited.policy_deadline);
  expire();
  if (done_) return;
  if (options_.breaker && !undoing() && !pass_breaker()) return;
  if (options_.throttle && !undoing() && !pass_throttle()) return;
  if (options_.bulkhead) enter_bulkhead();
  if (options_.budget && !done_) options_.budget->earn();
}

bool Execution::pass_breaker() {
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

/// Time comes before cancellation: an outer timeout arrives as both, and the breaker must count it.
void Execution::expire() {
  if (deadline_ != never || (flying_ > 0 && options_.timeout)) {
    const Moment moment = now();
    for (Flight& flight : flights_) {
      if (find(flight.attempt) && moment >= flight.limit) land(flight, overdue(flight));
    }
    if (!done_ && moment >= deadline_) interrupt("call", missed_deadline());
  }
  if (!done_ && (cancelled_ || context_.stop.stop_requested())) interrupt("call", cancellation());
}

Order Execution::when_idle() {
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
    const bool admitted = era_ == 0 || options_.breaker->is_current(era_);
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
  for (const Flight& flight : flights_) until = std::min(until, flight.limit);
  return {Order::wait, 0, until};
}

Order Execution::launch() {
  Flight& flight = *std::ranges::find(flights_, 0, &Flight::attempt);
  flight.attempt = ++started_;
  flight.limit = options_.timeout ? std::min(deadline_, later(now(), *options_.timeout)) : deadline_;
  if (timed_) flight.began = now();
  count(&Counters::attempts);
  ++flying_;
  const bool may_hedge = options_.hedge && hedges_ < options_.hedge->extra &&
                         started_ < options_.retry.attempts && repeatable(context_);
  hedge_at_ = may_hedge ? later(now(), options_.hedge->after) : never;
  if (context_.sink) report("attempt", "started", started_);
  return {Order::start, started_, flight.limit};
}

Execution::Flight* Execution::find(int attempt) {
  if (done_ || attempt == 0) return nullptr;
  for (Flight& flight : flights_) {
    if (flight.attempt == attempt && !flight.abandoned) return &flight;
  }
  return nullptr;
}

void Execution::land(Flight& flight, Error error) {
  flight.abandoned = true;
  --flying_;
  hedge_at_ = never;
  maybe_applied_ = maybe_applied_ || error.maybe_applied;
  judge(flight, error);
  report("attempt", "failed", flight.attempt, &error);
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
  const bool counts = error.kind == ErrorKind::transient || error.kind == ErrorKind::throttled;
  verdict_ = counts ? Breaker::Verdict::failure : Breaker::Verdict::neither;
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
  if (maybe_applied_ && !repeatable(context_))
    return give_up("the write may have taken effect, and has no key");
  if (!failed_undos_.empty()) return give_up("an undo failed, which a success would hide");
  const UndoneKeys* outer_keys = context_.inherited.undone_keys.get();
  if (!undoing() && (outer_keys ? outer_keys->has({}, context_.key) : undone_keys_.has({}, context_.key)))
    return give_up("the write under this key was undone");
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

void Execution::finish() {
  done_ = true;
  if (winner_ == 0) {
    error_->maybe_applied = maybe_applied_ || flying_ > 0;
    if (error_->source.empty()) error_->source = options_.name;
    if (started_ > 1 || error_->attempts == 0) error_->attempts = started_;
  }
  if (options_.counters) count(outcome_of(winner_ == 0 ? error_.get() : nullptr));
  tell_shared_parts();
}

void Execution::tell_shared_parts() {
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
