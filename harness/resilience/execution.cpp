#include <algorithm>
#include <utility>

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

}  // namespace

Execution::~Execution() {
  if (era_ != 0) options_.breaker->record(era_, Breaker::Verdict::neither, clock_of(context_));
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
  *flight = {};
  winner_ = attempt;
  if (context_.sink) report("attempt", "succeeded", attempt);
  finish(Breaker::Verdict::success);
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
  deadline_ = context_.deadline;
  if (options_.deadline) deadline_ = std::min(deadline_, later(now(), *options_.deadline));
  expire();
  if (done_ || (options_.breaker && !pass_breaker())) return;
  if (options_.bulkhead) enter_bulkhead();
  if (options_.budget && !done_) options_.budget->earn();
}

bool Execution::pass_breaker() {
  const Breaker::Admission admission = options_.breaker->admit(clock_of(context_));
  era_ = admission.era;
  if (admission.half_opened) report("breaker", "half_opened");
  if (era_ != 0) return true;
  Error error = refusal("circuit_open", "the circuit is open");
  if (admission.retry_after > Duration::zero()) error.retry_after = admission.retry_after;
  interrupt("breaker", std::move(error));
  return false;
}

void Execution::enter_bulkhead() {
  in_bulkhead_ = options_.bulkhead->enter(turn_);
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
    if (!turn_.stop_requested()) {
      if (now() < queue_until_) return {Order::wait, 0, std::min(queue_until_, deadline_)};
      interrupt("bulkhead", refusal("bulkhead_full", "no place came free in time"));
      return {Order::finish};
    }
    turn_ = std::stop_source(std::nostopstate);
  }
  if (not_before_ != Moment::min() && now() < not_before_) return {Order::wait, 0, not_before_};
  if (options_.rate_limiter && !std::exchange(paced_, true)) {
    const Moment moment = now();
    const std::optional<Moment> start = options_.rate_limiter->reserve(moment, deadline_);
    if (!start) {
      interrupt("rate_limiter", refusal("rate_limited", "the rate limit allows no attempt in time"));
      return {Order::finish};
    }
    if (*start > moment) {
      not_before_ = *start;
      report("rate_limiter", "waiting", started_ + 1, nullptr, *start - moment);
      return {Order::wait, 0, not_before_};
    }
  }
  paced_ = false;
  hedges_ = 0;
  return launch();
}

Order Execution::when_busy() {
  if (const Moment moment = hedge_at_ == never ? Moment::min() : now(); moment >= hedge_at_) {
    hedge_at_ = never;
    // A hedge is a luxury: it neither waits for the rate limiter nor overdraws the budget.
    const bool paid = !options_.budget || options_.budget->spend();
    if (paid && (!options_.rate_limiter || options_.rate_limiter->reserve(moment, moment))) {
      ++hedges_;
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
  ++flying_;
  const bool may_hedge =
      options_.hedge && hedges_ < options_.hedge->extra && started_ < options_.retry.attempts && repeatable();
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
  report("attempt", "failed", flight.attempt, &error);
  // A hint holds for the call, whichever of the attempts that ran side by side was given it.
  const Moment moment = now();
  if (not_before_ > later(moment, error.retry_after.value_or(Duration::zero())))
    error.retry_after = not_before_ - moment;
  not_before_ = later(moment, error.retry_after.value_or(Duration::zero()));
  error_ = std::make_unique<Error>(std::move(error));
  // Another attempt may yet succeed, unless the request itself is at fault.
  if (flying_ > 0 && error_->kind != ErrorKind::permanent) return;
  if (!covers(options_.retry, *error_)) return give_up("the error is not one to retry");
  if (flying_ == 0) plan_retry();
}

void Execution::plan_retry() {
  const Retry& retry = options_.retry;
  if (started_ >= retry.attempts) return give_up("no attempts are left");
  if (maybe_applied_ && !repeatable()) return give_up("the write may have taken effect, and has no key");
  if (!failed_undos_.empty()) return give_up("an undo failed, which a success would hide");
  const Moment moment = now();
  if (not_before_ > later(moment, retry.longest_hint)) return give_up("Retry-After asks for too long a wait");
  last_wait_ = backoff(retry, waits_++, last_wait_, draw(context_.random));
  not_before_ = std::max(not_before_, later(moment, last_wait_));
  if (not_before_ >= deadline_) return give_up("the wait would outlast the deadline");
  if (options_.budget && !options_.budget->spend()) return give_up("the retry budget is spent");
  report("retry", "waiting", started_, error_.get(), not_before_ - moment);
}

void Execution::give_up(std::string_view reason) {
  if (options_.retry.attempts > 1) {
    emit(context_, {"retry", "gave_up", options_.name, started_, error_.get(), {}, reason});
  }
  const bool counts = error_->kind == ErrorKind::transient || error_->kind == ErrorKind::throttled;
  finish(counts ? Breaker::Verdict::failure : Breaker::Verdict::neither);
}

/// Ends the call for a reason on this side, which says nothing new about the other.
void Execution::interrupt(std::string_view component, Error error) {
  report(component, error.kind == ErrorKind::refused ? "refused" : "interrupted", 0, &error);
  if (error_) error.suppressed.push_back(std::move(*error_));
  error_ = std::make_unique<Error>(std::move(error));
  finish(Breaker::Verdict::neither);
}

void Execution::finish(Breaker::Verdict verdict) {
  done_ = true;
  if (winner_ == 0) {
    error_->maybe_applied = maybe_applied_ || flying_ > 0;
    if (error_->source.empty()) error_->source = options_.name;
    if (started_ > 1 || error_->attempts == 0) error_->attempts = started_;
  }
  if (era_ == 0) return;
  const auto state = options_.breaker->record(std::exchange(era_, 0), verdict, clock_of(context_));
  if (state == BreakerState::open) report("breaker", "opened", 0, error_.get());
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
