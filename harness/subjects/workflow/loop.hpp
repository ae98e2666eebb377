#pragma once

#include <map>
#include <memory>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <brownout/resilience/result.hpp>

#include "mocks/http/v1/fetch.hpp"

namespace brownout {

/// Runs the coroutines of one workflow call on the run's clock and network. It has an event loop of its own,
/// which it empties after each alarm and reply, so that destroying it ends the call wherever that stands.
class WorkflowLoop final : public resilience::Clock {
 public:
  WorkflowLoop(brownout::Clock& clock, Network& network);
  ~WorkflowLoop() override;

  /// Runs it as far as it can go at once. Its exceptions come out of the run's event loop.
  void spawn(boost::asio::awaitable<void> coroutine);

  boost::asio::io_context::executor_type executor() { return io_.get_executor(); }

  /// One request on a new connection. Asio's cancellation closes it.
  boost::asio::awaitable<resilience::Result<Reply>> send(const Origin& origin, const TlsContext& trust,
                                                         const Request& request);

  resilience::Moment now() override { return resilience::Moment(clock_.now()); }
  resilience::Date date() override { return clock_.calendar(); }
  AlarmId at(resilience::Moment moment, std::function<void()> ring) override;
  void cancel(AlarmId alarm) override { alarms_.erase(alarm); }

 private:
  struct Transfer;

  void run_until_idle();
  void conclude(std::uint64_t transfer, std::optional<resilience::Error> error);

  brownout::Clock& clock_;
  Network& network_;
  boost::asio::io_context io_{1};  // before what holds its coroutines, which is destroyed first
  std::uint64_t last_id_ = 0;
  std::map<AlarmId, Alarm> alarms_;
  std::map<std::uint64_t, std::unique_ptr<Transfer>> transfers_;
};

}  // namespace brownout
