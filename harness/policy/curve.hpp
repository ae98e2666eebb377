#pragma once

#include <optional>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// A schedule that explains some waits. Times are in seconds.
struct FittedCurve {
  Curve shape = Curve::unknown;
  std::optional<double> base;
  std::optional<double> factor;  ///< also set where two waits fit it but are too few to name the curve
  std::optional<double> cap;
};

/// How far off a measured wait may be.
struct Tolerance {
  double seconds = 0;
  double share = 0;

  bool allows(double measured, double expected) const;
};

/// The simplest of constant, linear and exponential that fits, with or without a cap.
FittedCurve fit_curve(const std::vector<double>& waits, Tolerance tolerance);

/// The roundest number that is within the tolerance of a measured one.
double roundest(double measured, Tolerance tolerance);

}  // namespace brownout
