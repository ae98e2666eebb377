#include <brownout/resilience/registry.hpp>
#include <fmt/format.h>

namespace brownout::resilience {
namespace {

std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

/// The lines of each metric, which the format wants together.
using MetricLines = std::map<std::string_view, std::string>;

void add_samples(MetricLines& metrics, const PolicyOptions& policy) {
  const auto add = [&](std::string_view metric, auto value, std::string_view label = {}) {
    metrics[metric] +=
        fmt::format("resilience_{}{{policy=\"{}\"{}}} {}\n", metric, label_value(policy.name), label, value);
  };
  if (const Counters* counters = policy.counters.get()) {
    add("calls_total", counters->succeeded.load(), R"(,outcome="succeeded")");
    add("calls_total", counters->failed.load(), R"(,outcome="failed")");
    add("calls_total", counters->refused.load(), R"(,outcome="refused")");
    add("calls_total", counters->cancelled.load(), R"(,outcome="cancelled")");
    add("attempts_total", counters->attempts.load());
    add("retries_total", counters->retries.load());
    add("hedges_total", counters->hedges.load());
    add("timeouts_total", counters->timeouts.load());
    add("breaker_openings_total", counters->breaker_openings.load());
  }
  if (policy.breaker) add("breaker_closed", policy.breaker->state() == BreakerState::closed ? 1 : 0);
  if (policy.bulkhead) {
    add("bulkhead_limit", policy.bulkhead->limit());
    add("bulkhead_running", policy.bulkhead->running());
    add("bulkhead_waiting", policy.bulkhead->waiting());
  }
}

}  // namespace

std::string prometheus_text(const std::vector<Policy>& policies) {
  MetricLines metrics;
  for (const Policy& policy : policies) add_samples(metrics, policy.options());
  std::string text;
  for (const auto& [metric, lines] : metrics) {
    text += fmt::format("# TYPE resilience_{} {}\n{}", metric,
                        metric.ends_with("_total") ? "counter" : "gauge", lines);
  }
  return text;
}

}  // namespace brownout::resilience
