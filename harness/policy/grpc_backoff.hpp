#pragma once

#include <array>
#include <optional>
#include <vector>

// The backoff of a service config: retry n waits min(initial * multiplier^n, max), times a jitter. People
// write round numbers there, so the roundest that explain all the waits are taken. Times are in seconds.
namespace brownout {

struct GrpcBackoff {
  double initial = 0;
  std::optional<double> multiplier;  ///< if there was a second wait
  std::optional<double> max;         ///< if a wait reached it
  std::array<double, 2> jitter{};
};

/// From the waits at each place of the schedule. Nothing if no service config explains them.
std::optional<GrpcBackoff> fit_grpc_backoff(std::vector<std::vector<double>> waits);

/// The number with the fewest digits in this range, and of those the one nearest its middle.
double roundest_between(double least, double most);

}  // namespace brownout
