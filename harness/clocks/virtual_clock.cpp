#include <stdexcept>

#include <boost/asio/io_context.hpp>

#include "harness/clocks/run_clock.hpp"

namespace brownout {
namespace {

/// Time stands still while there is work, and then jumps to the next alarm. Its network is in memory and
/// delivers through alarms, so nothing can be on its way when it jumps.
class VirtualClock final : public RunClock {
 public:
  explicit VirtualClock(boost::asio::io_context& io) : io_(io) {}

  Duration now() const override { return now_; }
  Duration allowance() const override { return Duration::zero(); }

  std::chrono::system_clock::time_point calendar() const override {
    using namespace std::chrono;
    return time_point_cast<system_clock::duration>(sys_days{2025y / January / 1} + now_);
  }

  void step() override {
    if (io_.stopped()) io_.restart();
    if (io_.poll_one() > 0 || ring_one()) return;
    const auto alarm = next_alarm();
    if (!alarm) throw std::logic_error("a run on the virtual clock has nothing left to wait for");
    now_ = *alarm;
  }

 private:
  boost::asio::io_context& io_;
  Duration now_{};
};

}  // namespace

std::unique_ptr<RunClock> virtual_clock(boost::asio::io_context& io) {
  return std::make_unique<VirtualClock>(io);
}

}  // namespace brownout
