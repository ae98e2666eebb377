#include "mocks/apis/api.hpp"

#include "mocks/http/event_stream.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

Reply Api::named_error(NamedError named, const ParsedRequest& parsed) const {
  const int status = named == NamedError::overloaded ? 503 : named == NamedError::context_length ? 400 : 429;
  return error(status, reason_phrase(status), parsed);
}

std::string Api::error_event(std::string_view, std::size_t) const { return plain_error_event(); }

std::span<const Api* const> all_apis() {
  static const std::array apis{&openai_api(), &anthropic_api(), &gemini_api(), &bedrock_api(),
                               &ollama_api(), &aws_api(),       &mcp_api()};
  return apis;
}

std::vector<std::string_view> api_names() {
  std::vector<std::string_view> names;
  for (const Api* api : all_apis()) names.push_back(api->name());
  return names;
}

const Api* dialect_of(const ParsedRequest& parsed) {
  const bool is_stripe = parsed.route() && parsed.route()->idempotency == Idempotency::stripe;
  return !parsed.api() && is_stripe ? &stripe_api() : parsed.api();
}

Reply usual_error(const Api* api, int status, std::string_view message, const ParsedRequest& parsed) {
  return api ? api->error(status, message, parsed) : error_reply(status, message);
}

RouteSpec ready_route(std::string_view endpoint, std::string_view request) {
  return {.pattern = RoutePattern::parse(request),
          .replies = {{.by_api = true}},
          .endpoint = std::string(endpoint),
          .found_by_api = true};
}

const RouteSpec* route_named(const ApiRequest& request, std::string_view endpoint) {
  const auto found = std::ranges::find(request.routes, endpoint, &RouteSpec::endpoint);
  return endpoint.empty() || found == request.routes.end() ? nullptr : *found;
}

}  // namespace brownout
