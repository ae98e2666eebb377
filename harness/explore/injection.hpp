#pragma once

#include <compare>
#include <string>
#include <vector>

#include "harness/run/request_faults.hpp"
#include "mocks/spec.hpp"

// Where `explore` puts a fault, and how that is written in a scenario.
namespace brownout {

/// One fault at one request.
struct Injection {
  std::size_t route = 0;
  int chain = 1;    ///< among those of the route; 0 for all of them
  int attempt = 1;  ///< within the chain
  std::size_t fault = 0;
  bool every_attempt = false;  ///< every attempt from that one on
  std::string sent;            ///< on a tcp:// upstream: only the exchanges that hold this word are counted
  int calls = 0;               ///< if it is not 0, the route stays down while a service gets so many calls
  RequestTraits traits;        ///< of the request

  auto operator<=>(const Injection&) const = default;
};

using Schedule = std::vector<Injection>;

/// How many calls its run makes, or 0 for the scenario's own number.
inline int calls_for(const Schedule& schedule) { return schedule.empty() ? 0 : schedule.front().calls; }

/// As a [[fault]] table.
std::string fault_text(const Injection& injection, const MockSpec& mocks);
/// "retry 1 of cars.book"
std::string request_name(const Injection& injection, const MockSpec& mocks);
/// "cars.book gets a 503 every time"
std::string describe(const Injection& injection, const MockSpec& mocks);

}  // namespace brownout
