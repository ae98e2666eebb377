// The lines of a policy card.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

std::string attempts_text(const ObservedPolicy& policy) {
  if (!policy.attempts) return "unknown";
  std::string text = fmt::format("{}{}", policy.attempts_exact ? "" : "at least ", *policy.attempts);
  if (policy.attempts_exact && policy.attempts == 1 && policy.retries_on.empty()) text += " (no retry)";
  if (policy.nested.size() > 1)
    text += fmt::format(" (nested retry loops: {})", fmt::join(policy.nested, " × "));
  return text;
}

std::string backoff_text(const ObservedPolicy& policy) {
  std::string text(name_of(policy.curve));
  if (policy.curve == Curve::none) return text;
  if (policy.curve == Curve::unknown && policy.base)
    return fmt::format("from {}, curve unknown", format_duration(*policy.base));
  if (policy.base)
    text +=
        fmt::format(", {}{}", policy.curve == Curve::constant ? "" : "from ", format_duration(*policy.base));
  if (policy.factor && policy.curve == Curve::exponential)
    text += fmt::format(", factor {:.3g}", *policy.factor);
  if (policy.cap) text += ", up to " + format_duration(*policy.cap);
  return text;
}

std::string waits_text(const ObservedPolicy& policy) {
  constexpr std::size_t most = 8;
  std::vector<std::string> waits;
  for (const auto& [least, greatest] : policy.gaps) {
    if (waits.size() == most) {
      waits.push_back(fmt::format("and {} more", policy.gaps.size() - most));
      break;
    }
    // A spread within timer noise is one value to a reader.
    const bool narrow = to_seconds(greatest) - to_seconds(least) <= std::max(0.02, to_seconds(least) * 0.03);
    waits.push_back(narrow ? format_duration(least)
                           : fmt::format("{} to {}", format_duration(least), format_duration(greatest)));
  }
  return fmt::to_string(fmt::join(waits, ", "));
}

std::string timeout_text(const ObservedPolicy& policy) {
  if (policy.timeout) return format_duration(*policy.timeout);
  return policy.waits_for_ever ? "none: it waits for ever" : "unknown";
}

std::string hints_text(const ObservedPolicy& policy) {
  return policy.retry_after == HintHandling::partly ? "honoured only in part"
                                                    : std::string(name_of(policy.retry_after));
}

std::string causes_text(const std::vector<std::string>& causes) {
  return causes.empty() ? "nothing that was tried" : fmt::to_string(fmt::join(causes, ", "));
}

/// As a service config writes it.
std::string config_seconds(std::optional<Duration> span) {
  return span ? fmt::format("{}s", to_seconds(*span)) : "unknown";
}

std::vector<Fact> schedule_facts(const ObservedPolicy& policy) {
  std::vector<Fact> facts{{"attempts", attempts_text(policy)}};
  if (!policy.attempts_against.empty()) facts.push_back({"counted at", policy.attempts_against});
  facts.push_back({"backoff", backoff_text(policy)});
  if (!policy.gaps.empty()) facts.push_back({"waits", waits_text(policy)});
  facts.push_back({"jitter", std::string(name_of(policy.jitter))});
  return facts;
}

std::vector<Fact> service_config_facts(const GrpcPolicy& grpc) {
  if (grpc.max_attempts == 1) return {{"retryPolicy", "none: its channel does not retry"}};
  std::vector<Fact> facts{
      {"maxAttempts", fmt::format("{}{}", grpc.max_attempts_exact ? "" : "at least ", grpc.max_attempts)}};
  if (grpc.hedging_delay) {
    facts.push_back({"hedgingDelay", config_seconds(grpc.hedging_delay)});
    facts.push_back({"nonFatalStatusCodes", causes_text(grpc.retryable_codes)});
    return facts;
  }
  facts.push_back({"initialBackoff", config_seconds(grpc.initial_backoff)});
  facts.push_back(
      {"backoffMultiplier", grpc.backoff_multiplier ? fmt::to_string(*grpc.backoff_multiplier) : "unknown"});
  facts.push_back({"maxBackoff", grpc.max_backoff || !grpc.initial_backoff ? config_seconds(grpc.max_backoff)
                                                                           : "not reached"});
  facts.push_back({"retryableStatusCodes", causes_text(grpc.retryable_codes)});
  return facts;
}

std::vector<Fact> grpc_facts(const ObservedPolicy& policy) {
  const GrpcPolicy& grpc = *policy.grpc;
  std::vector<Fact> facts = service_config_facts(grpc);
  if (policy.attempts > grpc.max_attempts) {
    facts.push_back({"its own loop", "the program retries by itself"});
    std::ranges::move(schedule_facts(policy), std::back_inserter(facts));
  } else if (!policy.gaps.empty()) {
    facts.push_back({"waits", waits_text(policy)});
  }
  const auto* extent = policy.attempts <= 1   ? ""
                       : grpc.renews_deadline ? ", and a new one for a later attempt"
                                              : ", over all attempts";
  facts.push_back({"deadline", grpc.deadline ? config_seconds(grpc.deadline) + extent
                               : policy.timeout
                                   ? "none is stated, but it leaves after " + timeout_text(policy)
                               : policy.waits_for_ever ? timeout_text(policy)
                                                       : "none"});
  if (policy.attempts > 1) facts.push_back({"pushback", hints_text(policy)});
  auto others = policy.retries_on;
  std::erase_if(others,
                [&](const auto& cause) { return std::ranges::count(grpc.retryable_codes, cause) > 0; });
  if (!others.empty()) facts.push_back({"also repeats on", causes_text(others)});
  return facts;
}

}  // namespace

std::vector<Fact> policy_facts(const ObservedPolicy& policy) {
  std::vector<Fact> facts = policy.grpc ? grpc_facts(policy) : schedule_facts(policy);
  if (!policy.grpc) {
    facts.push_back({"timeout", timeout_text(policy)});
    facts.push_back({"Retry-After", hints_text(policy)});
    facts.push_back({"retries on", causes_text(policy.retries_on)});
  }
  for (Fact& fact : facts) fact.value = clip(fact.value, 500);
  return facts;
}

}  // namespace brownout
