#include "harness/clocks/warp_clock.hpp"

#include <system_error>
#include <thread>

#include <boost/asio/io_context.hpp>

#include "harness/clocks/timer_noise.hpp"
#include "harness/clocks/warp/controller.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

class WarpClock final : public RunClock {
 public:
  WarpClock(boost::asio::io_context& io, bool expects_go, const std::filesystem::path& folder)
      : io_(io), expects_go_(expects_go), obstacle_(warp::obstacle()) {
    try {
      if (!obstacle_) controller_ = std::make_unique<warp::Controller>(folder);
    } catch (const std::system_error& error) {
      obstacle_ = error.what();
    }
  }

  Duration now() const override { return controller_ ? controller_->now() : real_now(); }

  Duration skipped() const override { return controller_ ? controller_->skipped() : Duration::zero(); }

  Duration allowance() const override {
    return noise_.allowance(controller_ ? controller_->starvation() : Duration::zero());
  }

  Duration cpu_wait() const override {
    return noise_.cpu_wait(controller_ ? controller_->starvation() : Duration::zero());
  }
  std::chrono::system_clock::time_point calendar() const override {
    return controller_ ? controller_->calendar() : std::chrono::system_clock::now();
  }

  void step() override {
    if (io_.stopped()) io_.restart();
    const Duration began = real_now();
    const Duration alarm = next_alarm().value_or(forever);
    bool worked = false;
    const auto run_ready = [&] { return worked = ring_one() || io_.poll_one() > 0; };
    Duration pause{};
    if (controller_) {
      pause = controller_->advance(alarm, run_ready);
    } else if (!run_ready()) {
      pause = std::clamp<Duration>(alarm - now(), 0ms, 50ms);
    }
    if (!worked && !await_work(pause)) return noise_.late_by(real_now() - began - pause);
    if (controller_) controller_->worked();
  }

  void prepare(Environment& environment) override {
    if (controller_) controller_->prepare(environment);
  }
  void watch(pid_t keeper, bool is_server) override {
    if (controller_) controller_->watch(keeper, is_server);
  }
  void forget(pid_t keeper) override {
    if (controller_) controller_->forget(keeper);
  }
  bool wants_supervisor() const override { return expects_go_ && controller_; }
  void supervise(bool is_possible) override {
    if (controller_) controller_->supervise(is_possible, expects_go_);
  }
  void program_starts(pid_t pid) override {
    if (controller_) controller_->program_starts(pid);
  }
  void connects(pid_t thread, const Peer& peer) override {
    if (controller_) controller_->connects(thread, peer);
  }
  void allow(std::uint16_t port) override {
    if (controller_) controller_->allow(port);
  }
  void expect_work_up_to(Duration longest) override {
    if (controller_) controller_->expect_work_up_to(longest);
  }
  void drop_connects(std::uint16_t port, bool dropped) override {
    if (controller_) controller_->drop_connects(port, dropped);
  }
  void distrust(const std::string& reason) override {
    if (controller_) controller_->distrust(reason);
  }
  void await_server(int change) override {
    if (controller_) controller_->await_server(change);
  }
  Duration held() const override {
    return held_ + (holds_ > 0 ? real_now() - held_since_ : Duration::zero());
  }
  void hold() override {
    if (holds_++ == 0) held_since_ = real_now();
    if (controller_) controller_->hold();
  }
  void release() override {
    if (--holds_ == 0) held_ += real_now() - held_since_;
    if (controller_) controller_->release();
  }

  std::optional<Doubt> doubt() const override {
    if (!controller_) return Doubt{*obstacle_};
    const auto& stop_reason = controller_->stop_reason();
    if (!stop_reason) return std::nullopt;
    return Doubt{stop_reason->reason, stop_reason->repeat, stop_reason->needs_supervisor && !expects_go_};
  }

 private:
  Duration real_now() const { return steady_clock::now() - origin_; }

  /// Asio waits in whole milliseconds, and many jumps fit into one.
  bool await_work(Duration pause) {
    if (pause >= 1ms && !io_.stopped()) {
      return io_.run_one_for(std::chrono::floor<std::chrono::milliseconds>(pause)) > 0;
    }
    std::this_thread::sleep_for(pause);
    return false;
  }

  boost::asio::io_context& io_;
  bool expects_go_;
  steady_clock::time_point origin_ = steady_clock::now();
  std::optional<std::string> obstacle_;
  std::unique_ptr<warp::Controller> controller_;  ///< none if there is an obstacle
  TimerNoise noise_;
  int holds_ = 0;
  Duration held_since_{};
  Duration held_{};
};

}  // namespace

std::unique_ptr<RunClock> warp_clock(boost::asio::io_context& io, bool expects_go,
                                     const std::filesystem::path& folder) {
  return std::make_unique<WarpClock>(io, expects_go, folder);
}

}  // namespace brownout
