#pragma once

#include <functional>

#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/search/injection.hpp"

namespace brownout {

/// A request of the reference that an audit can aim at.
struct Target {
  AimedAt name;
  FaultAddress at;
  RequestTraits traits;
  std::uint64_t form = 0;  ///< equal for requests that the same code is likely to have sent
  std::string family;      ///< its method and its path, less the last segment
  bool only_reads = false;
  bool optional = false;
  bool has_fallback = false;
  bool shows_schedule =
      false;  ///< it is the last of its kind, so its retries cannot be taken for the next one
};

struct Targets {
  std::vector<Target> all;     ///< in the order in which they were made
  std::vector<Target> chosen;  ///< by name
  Coverage coverage;

  /// The first that is not optional and fits, or else the first that fits; of equal requests, the last. Null
  /// if none does.
  const Target* first(const std::function<bool(const RequestTraits&)>& fits = nullptr) const;
};

Targets find_targets(const Reference& reference, const World& world, const Secrets& secrets);

}  // namespace brownout
