#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

class Drip final : public Fault {
 public:
  explicit Drip(Settings& settings) : over_(settings.duration("over").value_or(Duration::zero())) {
    if (!settings.has("over")) settings.report_error("over", "a drip needs a length", R"(add over = "5s")");
  }

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::slow; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override { delivery.over = over_; }

 private:
  Duration over_;
};

}  // namespace

FaultPointer drip(Settings& settings) { return std::make_shared<Drip>(settings); }

}  // namespace brownout::faults
