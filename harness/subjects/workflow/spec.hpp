#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

// `[policy]` and `[[step]]`, checked and with their defaults filled in. Routes are indices into
// MockSpec::routes. JSON is text, whose strings may hold {{placeholders}}.
namespace brownout {

/// The factor that a wait is multiplied by is drawn from [low, high].
struct JitterSpec {
  double low = 0.5;
  double high = 1;
  bool decorrelated = false;
};

struct RetrySpec {
  int attempts = 3;
  Duration base = std::chrono::seconds{1};
  double factor = 2;
  Duration max = std::chrono::seconds{60};
  JitterSpec jitter;
  /// What to retry, if not every transient and throttled error: statuses such as "503", "4xx", "5xx",
  /// "timeout", "connection", "invalid" (a reply that does not parse or validate), "transient", "throttled".
  std::optional<std::vector<std::string>> on;
};

struct BreakerSpec {
  int after = 5;
  Duration cooldown = std::chrono::seconds{30};
  int probes = 1;
  bool per_route = false;
};

struct PolicySpec {
  Duration timeout = std::chrono::seconds{30};
  RetrySpec retry;
  std::optional<Duration> deadline;
  std::optional<BreakerSpec> breaker;
  std::optional<Duration> hedge_after;
  std::optional<double> budget_ratio;
};

struct ReflectSpec {
  std::vector<std::string> with;  ///< objects whose fields replace those of the step's `json`, in turn
  int retries = 3;
  bool per_run = false;
};

struct RouteFallback {
  std::size_t route = 0;
};
struct CacheFallback {
  Duration max_age{};
};
struct JsonFallback {
  std::string json;  ///< may hold {{error}}
};
using FallbackSpec = std::variant<RouteFallback, CacheFallback, JsonFallback>;

struct StepSpec {
  std::string name;  ///< unique in its workflow
  std::size_t route = 0;
  Pairs params;  ///< one for each {name} of the route and of its fallback routes
  Pairs query;
  Pairs headers;
  std::optional<std::string> json;
  std::vector<std::string> require;  ///< field paths
  std::optional<std::string> error_when;
  std::optional<ReflectSpec> reflect;
  std::optional<std::size_t> undo;
  std::vector<FallbackSpec> fallbacks;
  bool optional = false;
  PolicySpec policy;  ///< also for its fallback routes and its undo
};

struct WorkflowSpec {
  std::vector<StepSpec> steps;
};

}  // namespace brownout
