#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/lab/trace.hpp"
#include "harness/scenario/plan.hpp"
#include "harness/search/catalogue.hpp"

// The one way in which `audit` and `explore` say where a fault strikes.

namespace brownout {

/// One attempt at one request.
struct FaultAddress {
  /// A request of the reference is found by what it says, since requests that race come in any order.
  struct Content {
    std::uint64_t identity = 0;
    int chain = 1;  ///< among those that say the same

    auto operator<=>(const Content&) const = default;
  };

  std::vector<std::string> on;     ///< routes or upstreams
  std::string word;                ///< on a tcp:// upstream: only the exchanges that hold it are counted
  int chain = 1;                   ///< among those that are counted; 0 for all of them
  int attempt = 1;                 ///< within the chain
  std::optional<Content> content;  ///< in place of `word` and `chain`

  auto operator<=>(const FaultAddress&) const = default;
};

inline constexpr int every_attempt = 0;

/// One fault at one address.
struct Injection {
  FaultAddress at;
  const CatalogueFault* fault = nullptr;
  int attempts = 1;      ///< that it strikes in a row
  int calls = 0;         ///< if it is not 0, the route stays down while a service gets so many calls
  RequestTraits traits;  ///< of the request

  bool lasts() const { return attempts == every_attempt; }
  /// Equal for injections that do the same.
  std::uint64_t identity() const;
};

using Schedule = std::vector<Injection>;

/// As a [[fault]] table, which cannot name a request by its content.
std::string fault_text(const Injection& injection);
/// "retry 1 of cars.book"
std::string request_name(const Injection& injection);
/// "cars.book gets a 503 every time"
std::string describe(const Injection& injection);

/// The faults that strike no request: a name that the subject looked up in that run does not resolve, or a
/// call that is delivered at least once comes twice, late or out of order.
std::vector<Injection> unaimed_injections(const Trace& trace, const World& world);

/// Turns schedules into plans for one world, on any thread.
class Planner {
 public:
  Planner(const MockSpec& mocks, Plan healthy) : mocks_(mocks), healthy_(std::move(healthy)) {}

  Plan plan_for(const Schedule& schedule);

 private:
  FaultRule rule_for(Injection injection);

  const MockSpec& mocks_;
  Plan healthy_;
  std::mutex mutex_;
  std::map<std::string, FaultRule> rules_;  ///< by their text
};

}  // namespace brownout
