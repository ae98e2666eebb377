#include "core/model/describe.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

bool has_url(const Exchange& exchange) {
  return !exchange.host.empty() && !exchange.grpc && exchange.path.starts_with('/');
}

}  // namespace

std::string grpc_method_of(const Exchange& exchange) {
  const std::string_view path = exchange.path;
  return clip(path.substr(path.find_last_of("./", path.rfind('/') - 1) + 1), 80);
}

std::string status_of(const Exchange& exchange) {
  return exchange.grpc && !exchange.grpc->code.empty() ? clip(exchange.grpc->code, 24)
                                                       : std::to_string(exchange.status);
}

std::string describe(const Exchange& exchange) {
  if (has_url(exchange))
    return fmt::format("{} {}{}", exchange.method, clip(exchange.host, 80), clip(exchange.path, 80));
  const auto request = exchange.is_bytes() ? exchange.method
                       : exchange.grpc     ? grpc_method_of(exchange)
                                           : fmt::format("{} {}", exchange.method, clip(exchange.path, 80));
  return exchange.upstream == "upstream" ? request : fmt::format("{} on {}", request, exchange.upstream);
}

std::string kind_of_request(const Exchange& exchange) {
  if (exchange.grpc || !exchange.path.starts_with('/')) return describe(exchange);
  Exchange general{.upstream = exchange.upstream, .host = exchange.host, .method = exchange.method};
  for (const auto segment : split(exchange.path, '/')) {
    const bool is_version = segment.size() <= 3 && segment.starts_with('v');
    general.path.append("/").append(has_digit(segment) && !is_version ? "*" : segment);
  }
  if (general.path.empty()) general.path = "/";
  return describe(general);
}

std::string request_of(const Exchange& exchange, bool with_upstream) {
  if (exchange.is_bytes())
    return clip(exchange.method, 20) + (with_upstream ? " " + clip(exchange.upstream, 40) : "");
  if (exchange.grpc)
    return (with_upstream ? clip(exchange.upstream, 40) + " " : "") + grpc_method_of(exchange);
  const std::string target = exchange.query.empty() ? exchange.path : exchange.path + "?" + exchange.query;
  // A call of a tool has words in place of a path.
  const std::string upstream =
      clip(has_url(exchange) ? exchange.host : exchange.upstream, 40) + (target.starts_with('/') ? "" : " ");
  return clip(exchange.method, 20) + " " + (with_upstream ? upstream : "") + clip(target, 100);
}

std::string answer_of(const Exchange& exchange) {
  const std::string fault = clip(exchange.fault, 24);
  if (exchange.is_bytes() && fault.empty() && exchange.ending == Ending::replied) return "answered";
  if (exchange.status == 0) return fault.empty() ? "no reply" : fault;
  if (exchange.symptom == Symptom::cut_answer) return "200 unfinished";
  if (exchange.symptom == Symptom::bad_call) return "200 bad call";
  if (exchange.model_misbehaved()) return "200 same call";
  const bool status_says_it = fault.empty() || exchange.symptom == Symptom::error_status;
  // The 200 before a status that never came says nothing.
  if (exchange.grpc && exchange.grpc->code.empty() && exchange.status == 200)
    return fault.empty() ? "no status" : fault;
  return status_says_it ? status_of(exchange) : fmt::format("{} {}", status_of(exchange), fault);
}

}  // namespace brownout
