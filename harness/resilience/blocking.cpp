#include <thread>
#include <vector>

#include <brownout/resilience/blocking.hpp>

namespace brownout::resilience::detail {
namespace {

std::function<void()> stopper(std::stop_source source) {
  return [source = std::move(source)]() mutable { source.request_stop(); };
}

void block_until(const Execution& execution, const Context& context, Moment until,
                 const std::stop_source& woken) {
  const std::stop_callback on_cancel(execution.is_cancelled() ? std::stop_token() : context.stop,
                                     stopper(woken));
  const std::stop_callback on_turn(execution.turn(), stopper(woken));
  clock_of(context).sleep_until(until, woken.get_token());
}

/// Carries the results of attempts from their threads to the driver's.
class Mailbox {
 public:
  using Letters = std::vector<std::pair<int, Result<void>>>;

  void send(int attempt, Result<void> result) {
    const std::lock_guard lock(mutex_);
    letters_.emplace_back(attempt, std::move(result));
    bell_.request_stop();
  }

  /// Stopped once there is a letter.
  std::stop_source bell() {
    const std::lock_guard lock(mutex_);
    return bell_;
  }

  Letters collect() {
    const std::lock_guard lock(mutex_);
    bell_ = std::stop_source();
    return std::exchange(letters_, {});
  }

 private:
  std::mutex mutex_;
  std::stop_source bell_;
  Letters letters_;
};

}  // namespace

TimeLimit::TimeLimit(const Context& context, Moment until)
    : clock_(clock_of(context)),
      on_cancel_(context.stop, stopper(source_)),
      alarm_(clock_.at(until, stopper(source_))) {}

TimeLimit::~TimeLimit() { clock_.cancel(alarm_); }

void block(const Execution& execution, const Context& context, Moment until) {
  block_until(execution, context, until, std::stop_source());
}

void race(Execution& execution, const Context& context,
          const std::function<Result<void>(const Attempt&)>& attempt) {
  Mailbox mailbox;
  std::map<int, std::jthread> threads;
  const auto deliver = [&] {
    for (auto& [number, result] : mailbox.collect()) {
      threads.erase(number);
      if (result) {
        execution.succeeded(number);
      } else {
        execution.failed(number, std::move(result).error());
      }
    }
  };
  for (Order order = execution.next(); order.what != Order::finish; order = execution.next()) {
    if (order.what == Order::start) {
      threads.try_emplace(order.attempt, [&, order](std::stop_token stop) {
        mailbox.send(order.attempt, attempt(execution.attempt_for(order, std::move(stop))));
      });
    } else if (order.what == Order::stop) {
      if (threads.contains(order.attempt)) threads.at(order.attempt).request_stop();
    } else {
      block_until(execution, context, order.until, mailbox.bell());
      deliver();
    }
  }
  threads.clear();
  deliver();
}

}  // namespace brownout::resilience::detail
