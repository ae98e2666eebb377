#pragma once

#include "mocks/faults/fault.hpp"

namespace brownout {

/// A fault's `after`: how much of the good reply goes out before it strikes.
class StrikePoint {
 public:
  explicit StrikePoint(Settings& settings);

  bool is_set() const { return share_ || bytes_ || events_; }
  /// Leaves that much of the reply in the delivery, and always less than all of it.
  void cut(Delivery& delivery, const FaultContext& context) const;

 private:
  std::optional<double> share_;
  std::optional<std::uint64_t> bytes_;
  std::optional<std::size_t> events_;
};

}  // namespace brownout
