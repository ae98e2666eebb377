#pragma once

#include <map>
#include <utility>

#include "harness/explore/trial.hpp"

namespace brownout {

/// How the client took each fault at one request. Faults that it took alike there are one class, and where
/// the request comes up again, after other faults, the simplest of each class stands for the rest.
class Reactions {
 public:
  void note(const Injection& fault, const Trial& trial);
  bool has(const Injection& fault) const { return seen_.contains({fault.fault, fault.every_attempt}); }
  /// False if a simpler fault was taken in the same way.
  bool is_first_of_class(const Injection& fault) const;

 private:
  std::map<std::pair<std::size_t, bool>, std::uint64_t> seen_;  ///< by the fault, and whether it lasts
};

}  // namespace brownout
