#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/system/system_error.hpp>
#include <brownout/resilience/detail/execution.hpp>
#include <brownout/resilience/detail/foreign_errors.hpp>
#include <brownout/resilience/result.hpp>

namespace brownout::resilience::detail {

namespace asio = boost::asio;

/// Boost's system_error is no std::system_error.
inline Error classify_boost(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const boost::system::system_error& error) {
    return Error::from_code(error.code(), error.what());
  }
}

inline const bool knows_boost_errors = set_foreign_classifier(classify_boost);

/// Obeys an Execution on an Asio executor. Everything runs on one strand, and the call completes only when
/// every attempt has ended, so an attempt may refer to its caller's variables.
class AsioCall : public std::enable_shared_from_this<AsioCall> {
 public:
  using Body = std::function<asio::awaitable<Result<void>>(const Attempt&)>;
  using Handler = asio::any_completion_handler<void(std::exception_ptr)>;

  /// The references belong to the coroutine that `done` resumes.
  AsioCall(const asio::any_io_executor& executor, Execution& execution, const Policy& policy,
           const Context& context, const Body& body, Handler done)
      : done_(std::move(done)),
        caller_(executor),
        strand_(executor.target_type() == typeid(Strand) ? executor : Strand(executor)),
        execution_(execution),
        policy_(policy),
        context_(context),
        body_(body) {}

  void start(asio::cancellation_slot slot) {
    if (slot.is_connected()) {
      slot.assign([weak = weak_from_this()](asio::cancellation_type) {
        if (const auto self = weak.lock()) self->wake(true);
      });
    }
    if (context_.stop.stop_possible()) on_stop_.emplace(context_.stop, waker());
    wake();
  }

 private:
  using Strand = asio::strand<asio::any_io_executor>;

  struct Flight {
    Flight(Execution& execution, const Order& order)
        : attempt(execution.attempt_for(order, stop.get_token())) {}

    void cancel() {
      stop.request_stop();
      signal.emit(asio::cancellation_type::terminal);
    }

    std::stop_source stop;
    asio::cancellation_signal signal;
    Attempt attempt;
  };

  std::function<void()> waker() {
    return [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->wake();
    };
  }

  /// Safe on any thread.
  void wake(bool cancel = false) {
    asio::post(strand_, [self = shared_from_this(), cancel] {
      self->advance([&] {
        if (cancel) self->execution_.cancel();
      });
    });
  }

  /// Tells the execution the news, then obeys it until it waits or finishes.
  template <class News>
  void advance(const News& news) {
    if (!done_) return;
    try {
      if (!escaped_) news();
      while (!finished_ && obey(execution_.next())) {
      }
    } catch (...) {
      escaped_ = std::current_exception();
      finished_ = true;
      for (auto& [number, flight] : flights_) flight.cancel();
    }
    if (!finished_) return;
    set_alarm(never);
    if (flights_.empty()) asio::post(caller_, asio::append(std::exchange(done_, nullptr), escaped_));
  }

  bool obey(const Order& order) {
    switch (order.what) {
      case Order::start:
        launch(order);
        return true;
      case Order::stop:
        if (flights_.contains(order.attempt)) flights_.at(order.attempt).cancel();
        return true;
      case Order::wait:
        if (!on_turn_ && execution_.turn().stop_possible()) on_turn_.emplace(execution_.turn(), waker());
        set_alarm(order.until);
        return false;
      case Order::finish:
        finished_ = true;
    }
    return false;
  }

  void launch(const Order& order) {
    Flight& flight = flights_.try_emplace(order.attempt, execution_, order).first->second;
    auto landed = [self = shared_from_this(), number = order.attempt](const std::exception_ptr& exception,
                                                                      Result<void> result) {
      // Posted, because this handler may run inside the signal that is about to be destroyed.
      asio::post(self->strand_, [self, number, exception, result = std::move(result)]() mutable {
        self->land(number, exception, std::move(result));
      });
    };
    asio::co_spawn(strand_, body_(flight.attempt),
                   asio::bind_cancellation_slot(flight.signal.slot(), std::move(landed)));
  }

  void land(int number, const std::exception_ptr& exception, Result<void> result) {
    flights_.erase(number);
    advance([&] {
      if (exception) result = classify(exception, policy_.options().classify);
      if (result) {
        execution_.succeeded(number);
      } else {
        execution_.failed(number, std::move(result).error());
      }
    });
  }

  void set_alarm(Moment moment) {
    if (moment == alarm_at_) return;
    if (alarm_at_ != never) {
      if (context_.clock) context_.clock->cancel(alarm_);
      if (timer_) timer_->cancel();
    }
    alarm_at_ = moment;
    if (moment == never) return;
    if (context_.clock) {
      alarm_ = context_.clock->at(moment, [self = shared_from_this()] { self->wake(); });
      return;
    }
    if (!timer_) timer_.emplace(strand_);
    timer_->expires_at(moment);
    timer_->async_wait([self = shared_from_this()](const boost::system::error_code& error) {
      if (!error) self->wake();
    });
  }

  Handler done_;  // first, so that the coroutine that it owns is destroyed last
  asio::any_io_executor caller_;
  asio::any_io_executor strand_;
  Execution& execution_;
  const Policy& policy_;
  const Context& context_;
  const Body& body_;
  std::map<int, Flight> flights_;
  std::optional<asio::steady_timer> timer_;
  Clock::AlarmId alarm_ = 0;
  Moment alarm_at_ = never;
  bool finished_ = false;
  std::exception_ptr escaped_;  ///< from a sink or a random source
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_turn_;
};

}  // namespace brownout::resilience::detail
