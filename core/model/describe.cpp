#include "core/model/describe.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace brownout {

std::string describe(const Exchange& exchange) {
  const auto request =
      exchange.is_bytes() ? exchange.method : fmt::format("{} {}", exchange.method, clip(exchange.path, 80));
  return exchange.upstream == "upstream" ? request : fmt::format("{} on {}", request, exchange.upstream);
}

std::string request_of(const Exchange& exchange, bool with_upstream) {
  if (exchange.is_bytes())
    return clip(exchange.method, 20) + (with_upstream ? " " + clip(exchange.upstream, 40) : "");
  const std::string target = exchange.query.empty() ? exchange.path : exchange.path + "?" + exchange.query;
  // A call of a tool has words in place of a path.
  const std::string upstream = clip(exchange.upstream, 40) + (target.starts_with('/') ? "" : " ");
  return clip(exchange.method, 20) + " " + (with_upstream ? upstream : "") + clip(target, 100);
}

std::string answer_of(const Exchange& exchange) {
  const std::string fault = clip(exchange.fault, 24);
  if (exchange.is_bytes() && fault.empty() && exchange.ending == Ending::replied) return "answered";
  if (exchange.status == 0) return fault.empty() ? "no reply" : fault;
  const bool status_says_it = fault.empty() || exchange.symptom == Symptom::error_status;
  return status_says_it ? std::to_string(exchange.status) : fmt::format("{} {}", exchange.status, fault);
}

}  // namespace brownout
