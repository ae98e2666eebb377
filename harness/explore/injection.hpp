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

  auto operator<=>(const Injection&) const = default;
};

using Schedule = std::vector<Injection>;

/// As a [[fault]] table.
std::string fault_text(const Injection& injection, const MockSpec& mocks);
/// "retry 1 of cars.book"
std::string request_name(const Injection& injection, const MockSpec& mocks);
/// "cars.book gets a 503 every time"
std::string describe(const Injection& injection, const MockSpec& mocks);

}  // namespace brownout
