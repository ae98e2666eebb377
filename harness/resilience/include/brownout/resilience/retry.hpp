#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <brownout/resilience/clock.hpp>
#include <brownout/resilience/error.hpp>

namespace brownout::resilience {

/// Each wait is multiplied by a factor drawn from [low, high].
struct Jitter {
  double low = 1;
  double high = 1;
  bool from_last_wait = false;  ///< see `decorrelated`

  static constexpr Jitter none() { return {1, 1}; }
  static constexpr Jitter full() { return {0, 1}; }
  static constexpr Jitter equal() { return {0.5, 1}; }
  /// `up_to(0.1)` waits up to 10% more.
  static constexpr Jitter up_to(double share) { return {1, 1 + share}; }
  /// `around(0.25)` waits up to 25% more or less.
  static constexpr Jitter around(double share) { return {1 - share, 1 + share}; }
  /// Waits between `base` and three times the last wait, up to `max`.
  static constexpr Jitter decorrelated() { return {1, 1, true}; }
};

/// Retry n (from 0) waits `min(base * factor^n, max)` times the jitter.
struct Retry {
  int attempts = 3;  ///< with the first, and with any hedges
  Duration base = std::chrono::seconds(1);
  double factor = 2;  ///< 1 for a constant wait
  Duration max = std::chrono::seconds(60);
  Jitter jitter = Jitter::equal();
  /// What to retry: kinds ("throttled"), the library's types ("timeout"), statuses ("503") or their classes
  /// ("5xx"). A Policy refuses any other word.
  std::vector<std::string> on = {};  ///< with neither this nor `when`: transient and throttled errors
  /// A call whose Retry-After asks for more than this is given up, since it may not be retried early.
  Duration longest_hint = std::chrono::minutes(5);
  /// Says what else to retry, such as errors of your own types.
  std::function<bool(const Error&)> when = {};
  /// The wait before retry n, or nothing for the usual one. Retry-After and the deadline still hold.
  std::function<std::optional<Duration>(int n, const Error&)> delay = {};
};

/// The wait before retry `n`, given the wait before it (any value for n = 0) and a draw from [0, 1).
/// It saturates instead of overflowing.
Duration backoff(const Retry& retry, int n, Duration last_wait, double draw);

/// Whether `retry.when` or `retry.on` covers the error. A cancelled call is never covered.
bool covers(const Retry& retry, const Error& error);

namespace detail {

/// Throws std::invalid_argument if the entry of `Retry::on` could match nothing.
void require_error_name(const std::string& entry);

}  // namespace detail

}  // namespace brownout::resilience
