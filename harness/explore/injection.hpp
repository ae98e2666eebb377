#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

#include "mocks/spec.hpp"

// The faults that `explore` tries, and how one is written in a scenario.
namespace brownout {

struct ExploreFault {
  std::string_view name;     ///< for a file's name
  std::string_view heading;  ///< for the grid
  std::string_view phrase;   ///< follows the name of a route
  std::string_view keys;
  bool needs_write = false;  ///< on any other route it would be the same as a simpler one
  bool lands_late = false;
};

/// From the simplest to the most involved.
std::span<const ExploreFault> explore_faults();

/// One mishap at one request.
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
