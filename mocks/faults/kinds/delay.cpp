#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

class Delay final : public Fault {
 public:
  explicit Delay(Settings& settings) : range_(settings.duration_range("delay").value_or(decltype(range_){})) {
    if (!settings.has("delay")) {
      settings.report_error("delay", "a delay needs a length",
                            R"(add delay = "2s", or delay = ["1s", "3s"])");
    }
  }

  bool has_own_delay() const override { return true; }
  Needs needs() const override { return Needs::head; }

  Symptom symptom() const override { return Symptom::slow; }

  bool works_on_bytes() const override { return true; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory& memory) const override {
    delivery.delay += range_[0] + from_seconds(to_seconds(range_[1] - range_[0]) * memory.random.fraction());
  }

 private:
  std::array<Duration, 2> range_;
};

}  // namespace

FaultPointer delay(Settings& settings) { return std::make_shared<Delay>(settings); }

}  // namespace brownout::faults
