#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/model/reference.hpp"
#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/run/request_faults.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// A request of the reference that faults can be aimed at.
struct Target {
  AimedAt name;
  Aim aim;
  RequestTraits traits;
  bool only_reads = false;
  bool optional = false;
  bool has_fallback = false;
  bool streams = false;
  bool shows_schedule =
      false;  ///< it is the last of its kind, so its retries cannot be taken for the next one
};

struct Targets {
  std::vector<Target> all;     ///< in the order in which they were made, each the last of its content
  std::vector<Target> chosen;  ///< by name: of many that are alike, the first, one in the middle and the last
  Coverage coverage;

  /// The first that is not optional and fits, or else the first that fits. Null if none does.
  const Target* first(const std::function<bool(const RequestTraits&)>& fits = nullptr) const;
};

Targets find_targets(const Reference& reference, const std::vector<RouteFacts>& routes,
                     const Secrets& secrets, bool restarts);

}  // namespace brownout
