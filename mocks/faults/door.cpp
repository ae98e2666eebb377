#include "mocks/faults/kinds.hpp"

namespace brownout::faults {
namespace {

/// Acts while the client connects, so it leaves a request that gets through alone.
class DoorFault final : public Fault {
 public:
  explicit DoorFault(Door door) : door_(door) {}

  Door door() const override { return door_; }
  void strike(Delivery&, const Occasion&, FaultMemory&) const override {}

 private:
  Door door_;
};

}  // namespace

FaultPointer refuse(Settings&) { return std::make_shared<DoorFault>(Door::refuse); }
FaultPointer blackhole(Settings&) { return std::make_shared<DoorFault>(Door::blackhole); }

FaultPointer certificate(Settings& settings) {
  constexpr std::array doors{Door::expired_certificate, Door::wrong_name, Door::untrusted_certificate};
  const auto how = choice_or<std::size_t>(settings, "how", {"expired", "wrong_name", "untrusted"}, 2);
  return std::make_shared<DoorFault>(doors.at(how));
}

}  // namespace brownout::faults
