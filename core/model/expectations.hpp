#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/history.hpp"

// A scenario's `[expect]`. What is empty here is not judged.
namespace brownout {

struct ExpectedJitter {
  enum class Kind { range, decorrelated, some };

  Kind kind = Kind::range;
  double low = 1;
  double high = 1;

  bool operator==(const ExpectedJitter&) const = default;
};

struct ExpectedRetry {
  std::optional<int> attempts;
  std::optional<Duration> base;
  std::optional<double> factor;
  std::optional<Duration> max;
  std::optional<ExpectedJitter> jitter;

  bool operator==(const ExpectedRetry&) const = default;
};

struct ExpectedBreaker {
  std::optional<int> after;
  std::optional<Duration> cooldown;
  std::optional<int> probes;
  bool per_route = false;
  std::optional<double> ratio;  ///< with `window` and `min_calls`, in place of `after`
  std::optional<Duration> window;
  int min_calls = 1;

  bool operator==(const ExpectedBreaker&) const = default;
};

struct ExpectedPolicy {
  ExpectedRetry retry;
  std::optional<Duration> timeout;
  std::optional<ExpectedBreaker> breaker;
  std::optional<Duration> deadline;  ///< over all attempts of a request
  bool declared = false;             ///< by the user, and not by a workflow's own policy or an audit
};

struct CountRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// Who wrote the expectations, which decides what advice the user can follow.
enum class Author { user, audit, audit_of_file };

struct Expectations {
  std::vector<Outcome> outcomes{Outcome::success};  ///< empty for "any"
  double min_rate = 1;
  std::optional<Duration> within;
  std::vector<std::string> output_contains;
  std::vector<std::string> output_lacks;
  std::vector<std::string> observed;
  std::optional<Duration> recovers_within;
  std::optional<int> max_connections;
  std::optional<int> tokens;                   ///< the most for one call
  std::map<std::string, CountRange> requests;  ///< by route or upstream
  std::map<std::string, CountRange> effects;
  std::vector<std::string> skip;
  ExpectedPolicy policy;
  std::map<std::string, ExpectedPolicy> on;  ///< by route or upstream, in place of `policy`
  Author author = Author::user;
  std::vector<CountRange> statuses;  ///< that a service may answer a call with
  bool names_outcome = false;        ///< so `outcomes` is not the default

  const ExpectedPolicy& policy_for(const Exchange& exchange) const;
};

/// "503", or "5xx" for a whole class.
std::string status_name(const CountRange& statuses);

/// As a JSON object, with times in milliseconds.
std::string to_json(const Expectations& expectations);

}  // namespace brownout
