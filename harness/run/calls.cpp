#include "harness/run/calls.hpp"

#include <algorithm>

#include <boost/asio/io_context.hpp>

namespace brownout {
namespace {

constexpr Duration usual_time_limit = std::chrono::hours{1};
constexpr auto real_time_limit = std::chrono::minutes{2};

}  // namespace

void drain_sockets(boost::asio::io_context& io) {
  constexpr int most_handlers = 1000;
  for (int handled = 0; handled < most_handlers && io.poll_one() > 0;) ++handled;
}

Lanes lanes_for(const Scenario& scenario) {
  const auto at_once = static_cast<std::size_t>(std::min(scenario.load.concurrency, scenario.load.calls));
  return scenario.has_shared_ports() ? Lanes{1, at_once > 1} : Lanes{at_once, false};
}

Calls::Calls(const Scenario& scenario, Subject& subject, SubjectContext& context)
    : load_(scenario.load),
      time_limit_(scenario.time_limit),
      lanes_(lanes_for(scenario)),
      subject_(subject),
      context_(context),
      pace_(context.clock) {
  for (auto slot = static_cast<std::size_t>(std::min(load_.concurrency, load_.calls)); slot > 0; --slot)
    free_slots_.push_back(slot - 1);
}

void Calls::advance() {
  if (!ended_.empty()) release_slots();
  if (!paused_ && !free_slots_.empty() && std::ssize(calls_) < load_.calls) {
    // One at a time for real processes, so that the upstreams are served between one start and the next.
    start_next();
    paused_ = true;
    pace_.set(calls_.back().start + load_.every, [this] { paused_ = false; });
  }
  if (time_limit_) return;
  const auto oldest = std::ranges::find_if(running_, [](const auto& entry) { return !entry.second.stopped; });
  if (oldest != running_.end() && std::chrono::steady_clock::now() - oldest->second.began > real_time_limit) {
    stop(oldest->first, CallEnding::real_time_limit);
  }
}

void Calls::start_next() {
  const Duration now = context_.clock.now();
  calls_.push_back({.start = now});
  const int number = static_cast<int>(calls_.size());
  Running& running = running_.try_emplace(number, context_.clock).first->second;
  running.slot = free_slots_.back();
  free_slots_.pop_back();
  // A call that ends at the very moment of its limit is in time.
  running.limit.set(now + time_limit_.value_or(usual_time_limit) + Duration{1},
                    [this, number] { stop(number, CallEnding::time_limit); });
  const std::size_t lane = running.slot % lanes_.count;
  context_.upstreams.begin_call(lane, number);
  subject_.call(number, lane, [this, number](Call call) { ended(number, std::move(call)); });
}

void Calls::stop(int number, CallEnding why) {
  Running& running = running_.at(number);
  running.stopped = why;
  running.limit.cancel();
  Call& call = calls_[number - 1];
  call.end = why == CallEnding::time_limit ? call.start + time_limit_.value_or(usual_time_limit)
                                           : context_.clock.now();
  subject_.stop(number);
}

void Calls::ended(int number, Call call) {
  Running& running = running_.at(number);
  running.limit.cancel();
  Call& entry = calls_[number - 1];
  call.start = entry.start;
  call.end = running.stopped ? entry.end : context_.clock.now();
  if (running.stopped) {
    call.outcome = Outcome::failure;
    call.ending = *running.stopped;
    call.detail = "stopped at its time limit";
  }
  entry = std::move(call);
  ended_.push_back(number);
}

void Calls::release_slots() {
  // What a call sent with its last breath is still in the sockets, and must not be put down to the next.
  drain_sockets(context_.io);
  for (const int number : std::exchange(ended_, {}))
    free_slots_.push_back(running_.extract(number).mapped().slot);
}

}  // namespace brownout
