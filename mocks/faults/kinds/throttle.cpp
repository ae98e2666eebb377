#include <algorithm>

#include "mocks/faults/byte_size.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// In bytes a second; 0 if it is no rate.
double rate_in(std::string_view text) {
  text = trimmed(text);
  return text.ends_with("/s") ? parse_byte_size(text.substr(0, text.size() - 2)).value_or(0) : 0;
}

class Throttle final : public Fault {
 public:
  explicit Throttle(Settings& settings) {
    constexpr double fastest = 1e10;
    const double rate = rate_in(settings.text("rate").value_or(""));
    const auto direction = choice_or(settings, "direction", {"down", "up", "both"}, Direction::down);
    const bool is_rate = rate >= 1 && rate <= fastest;
    if (!is_rate)
      settings.report_error("rate", "a throttle needs a `rate` from 1 B/s to 10 GB/s",
                            R"(write one like "10 kB/s", "2 MiB/s" or "512 kbit/s")");
    if (direction != Direction::down) link_.up = is_rate ? rate : 1;
    if (direction != Direction::up) link_.down = is_rate ? rate : 1;
  }

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::slow; }
  Link link() const override { return link_; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    delivery.rate = link_.down;
  }

 private:
  enum class Direction { down, up, both };
  Link link_;
};

}  // namespace

FaultPointer throttle(Settings& settings) { return std::make_shared<Throttle>(settings); }

}  // namespace brownout::faults
