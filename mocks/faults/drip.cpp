#include "mocks/faults/kinds.hpp"

namespace brownout::faults {
namespace {

class Drip final : public Fault {
 public:
  explicit Drip(Settings& settings) : over_(settings.duration("over").value_or(Duration::zero())) {
    if (!settings.has("over")) settings.complain("over", "a drip needs a length", R"(add over = "5s")");
  }

  Needs needs() const override { return Needs::head; }
  void strike(Delivery& delivery, const Occasion&, FaultMemory&) const override { delivery.over = over_; }

 private:
  Duration over_;
};

}  // namespace

FaultPointer drip(Settings& settings) { return std::make_shared<Drip>(settings); }

}  // namespace brownout::faults
