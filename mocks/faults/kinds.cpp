#include "mocks/faults/kinds.hpp"

#include <array>

namespace brownout {

std::span<const FaultKind> fault_kinds() {
  static constexpr auto kinds = std::to_array<FaultKind>({
      {"status", faults::status},
      {"rate_limit", faults::rate_limit},
      {"delay", faults::delay},
      {"hang", faults::hang},
      {"drip", faults::drip},
      {"reset", faults::reset},
      {"close", faults::close},
      {"refuse", faults::refuse},
      {"blackhole", faults::blackhole},
      {"certificate", faults::certificate},
      {"garbage", faults::garbage},
      {"truncate", faults::truncate},
      {"malformed_json", faults::malformed_json},
      {"wrong_json", faults::wrong_json},
      {"stream_cut", faults::stream_cut},
  });
  return kinds;
}

}  // namespace brownout
