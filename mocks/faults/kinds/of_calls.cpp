#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// It is played by whoever calls the service, and so changes no delivery.
class OfCalls final : public Fault {
 public:
  explicit OfCalls(CallFault how) : how_(how) {}

  Symptom symptom() const override { return Symptom::none; }
  std::optional<CallFault> on_call() const override { return how_; }
  void apply(Delivery&, const FaultContext&, FaultMemory&) const override {}

 private:
  CallFault how_;
};

}  // namespace

FaultPointer duplicate(Settings& settings) {
  const bool is_concurrent = settings.flag("concurrent").value_or(false);
  if (is_concurrent && settings.has("delay"))
    settings.report_error("delay", "a copy cannot come both at once and late", "leave this key out");
  return std::make_shared<OfCalls>(CallFault{CallFault::Kind::duplicate, is_concurrent});
}
FaultPointer reorder(Settings&) { return std::make_shared<OfCalls>(CallFault{CallFault::Kind::reorder}); }
FaultPointer hang_up(Settings&) { return std::make_shared<OfCalls>(CallFault{CallFault::Kind::hang_up}); }

}  // namespace brownout::faults
