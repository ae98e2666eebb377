#include <array>

#include "harness/checks/check.hpp"

namespace brownout {

std::span<const Check* const> all_checks() {
  static constexpr std::array all{
#define BROWNOUT_CHECK(name) &checks::name,
#include "harness/checks/checks.inc"
#undef BROWNOUT_CHECK
  };
  return all;
}

}  // namespace brownout
