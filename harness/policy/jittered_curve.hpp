#pragma once

#include <vector>

#include "harness/policy/curve.hpp"

namespace brownout {

struct JitteredFit {
  FittedCurve curve;
  bool is_certain = false;  ///< no other shape comes near, so more waits would not change its name
};

/// The usual schedule that makes these waits most likely, if each is its nominal wait times an even draw.
/// There is one list of seconds for each place; `noise` is how much longer than meant a wait may be.
JitteredFit fit_jittered_curve(const std::vector<std::vector<double>>& waits, double noise);

}  // namespace brownout
