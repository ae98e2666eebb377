#include <array>

#include "mocks/faults/fault.hpp"

namespace brownout {

namespace faults {
#define BROWNOUT_FAULT(name) FaultPointer name(Settings& settings);
#include "mocks/faults/kinds.inc"
#undef BROWNOUT_FAULT
}  // namespace faults

std::span<const FaultKind> fault_kinds() {
  static constexpr std::array kinds{
#define BROWNOUT_FAULT(name) FaultKind{#name, faults::name},
#include "mocks/faults/kinds.inc"
#undef BROWNOUT_FAULT
  };
  return kinds;
}

}  // namespace brownout
