#include "core/model/expectations.hpp"

#include <algorithm>

#include <boost/json/value.hpp>

#include "core/base/json_path.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

/// Boost.JSON would write 400 as 4E2.
json::value number(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  return static_cast<double>(whole) == value ? json::value(whole) : json::value(value);
}

json::value encoded(int value) { return value; }
json::value encoded(double value) { return number(value); }
json::value encoded(Duration value) { return number(to_milliseconds(value)); }
json::value encoded(const CountRange& range) { return json::array{range.least, range.most}; }
json::value encoded(const ExpectedJitter& jitter) {
  if (jitter.kind == ExpectedJitter::Kind::range) return json::array{number(jitter.low), number(jitter.high)};
  return jitter.kind == ExpectedJitter::Kind::some ? "some" : "decorrelated";
}

template <class T>
void put(json::object& object, std::string_view key, const std::optional<T>& value) {
  if (value) object[key] = encoded(*value);
}

json::value encoded(const ExpectedPolicy& policy) {
  json::object retry;
  put(retry, "attempts", policy.retry.attempts);
  put(retry, "base_ms", policy.retry.base);
  put(retry, "factor", policy.retry.factor);
  put(retry, "max_ms", policy.retry.max);
  put(retry, "jitter", policy.retry.jitter);
  json::object object;
  if (!retry.empty()) object["retry"] = std::move(retry);
  put(object, "timeout_ms", policy.timeout);
  put(object, "deadline_ms", policy.deadline);
  if (!policy.breaker) return object;
  json::object breaker{{"per", policy.breaker->per_route ? "route" : "upstream"}};
  put(breaker, "after", policy.breaker->after);
  put(breaker, "ratio", policy.breaker->ratio);
  put(breaker, "window_ms", policy.breaker->window);
  if (policy.breaker->ratio) breaker["min_calls"] = policy.breaker->min_calls;
  put(breaker, "cooldown_ms", policy.breaker->cooldown);
  put(breaker, "probes", policy.breaker->probes);
  object["breaker"] = std::move(breaker);
  return object;
}

template <class T>
void put(json::object& object, std::string_view key, const std::map<std::string, T>& named) {
  json::object all;
  for (const auto& [name, value] : named) all[name] = encoded(value);
  if (!all.empty()) object[key] = std::move(all);
}

void put(json::object& object, std::string_view key, const std::vector<std::string>& texts) {
  if (!texts.empty()) object[key] = json::array(texts.begin(), texts.end());
}

}  // namespace

const ExpectedPolicy& Expectations::policy_for(const Exchange& exchange) const {
  auto found = on.find(exchange.route);
  if (found == on.end()) found = on.find(exchange.upstream);
  return found == on.end() ? policy : found->second;
}

std::string status_name(const CountRange& statuses) {
  return statuses.least == statuses.most ? std::to_string(statuses.least)
                                         : std::to_string(statuses.least / 100) + "xx";
}

std::string to_json(const Expectations& expectations) {
  std::vector<std::string> outcomes;
  outcomes.reserve(expectations.outcomes.size());
  for (const auto outcome : expectations.outcomes) outcomes.emplace_back(name_of(outcome));
  json::object object = encoded(expectations.policy).as_object();
  put(object, "outcome", outcomes.empty() ? std::vector<std::string>{"any"} : outcomes);
  object["min_rate"] = number(expectations.min_rate);
  std::vector<std::string> statuses;
  std::ranges::transform(expectations.statuses, std::back_inserter(statuses), status_name);
  put(object, "status", statuses);
  put(object, "within_ms", expectations.within);
  put(object, "output_contains", expectations.output_contains);
  put(object, "output_lacks", expectations.output_lacks);
  put(object, "observed", expectations.observed);
  put(object, "recovers_within_ms", expectations.recovers_within);
  put(object, "max_connections", expectations.max_connections);
  put(object, "tokens", expectations.tokens);
  put(object, "requests", expectations.requests);
  put(object, "effects", expectations.effects);
  put(object, "skip", expectations.skip);
  put(object, "on", expectations.on);
  return as_json(object);
}

}  // namespace brownout
