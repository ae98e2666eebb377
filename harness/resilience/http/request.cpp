#include <algorithm>

#include <brownout/resilience/detail/http_call.hpp>
#include <fmt/format.h>

#include "letters.hpp"
#include "require.hpp"

namespace brownout::resilience {

std::string_view header_value(const HttpHeaders& headers, std::string_view name) {
  const auto named = [name](const auto& header) { return detail::iequals(header.first, name); };
  const auto found = std::ranges::find_if(headers, named);
  return found == headers.end() ? std::string_view() : found->second;
}

namespace detail {
namespace {

constexpr Duration default_http_timeout = std::chrono::seconds(30);

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    return is_alphanumeric(letter) ||
           std::string_view("!#$%&'*+-.^_`|~").find(letter) != std::string_view::npos;
  });
}

/// A message names the header and never shows its value, which may be a credential.
void check_head(const HttpRequest& request) {
  const auto is_control = [](unsigned char letter) {
    return (letter < ' ' && letter != '\t') || letter == 0x7f;
  };
  require(is_token(request.method), "the method must be one word, such as GET");
  require(request.method != "HEAD" || request.body.empty(), "a HEAD request can have no body");
  std::size_t size = request.url.size();
  for (const auto& [name, value] : request.headers) {
    require(is_token(name), "a header's name must be one word, without a colon");
    if (std::ranges::any_of(value, is_control))
      throw std::invalid_argument(
          fmt::format("the header {} holds a line break or a control character", name));
    require(!iequals(name, "Content-Length") && !iequals(name, "Transfer-Encoding"),
            "Content-Length and Transfer-Encoding follow from the body: leave them out");
    size += name.size() + value.size() + 4;
  }
  require(size < longest_head, "the URL and the headers must be shorter than 64 KiB");
}

void check_options(const HttpRequest& request) {
  require(request.connect_timeout > Duration::zero(), "connect_timeout must be positive");
  require(request.most_redirects >= 0 && request.most_redirects <= 100,
          "most_redirects must be from 0 to 100");
  require(request.key_file.empty() || !request.cert_file.empty(), "key_file needs a cert_file");
}

/// Gives a write its key, and says what the request does.
Effect mark_write(HttpRequest& request, Context& context) {
  const MethodKind kind = kind_of_method(request.method);
  if (kind == MethodKind::read && request.idempotent != false) return Effect::read;
  const bool is_idempotent = request.idempotent.value_or(kind == MethodKind::idempotent_write);
  if (const std::string_view own = header_value(request.headers, request.key_header); !own.empty()) {
    context.key = own;
    context.inherited.key_is_fresh = false;
  } else {
    context.inherited.key_is_fresh = context.key.empty() && !is_idempotent;
    if (context.key.empty()) context.key = new_key(context.random);
    // An undo is given its step's key, to find the booking by. It is another write, though.
    request.headers.emplace_back(request.key_header,
                                 context.key + (context.inherited.undoing ? "-undo" : ""));
  }
  // A POST that is said to be idempotent is a search, or a question to a model.
  if (is_idempotent) return kind == MethodKind::write ? Effect::read : Effect::keyed_write;
  return request.deduplicated.value_or(context.inherited.key_honoured) ? Effect::keyed_write
                                                                       : Effect::unkeyed_write;
}

/// A server may close an idle connection just as a request goes out, which leaves that request's fate
/// unknown. Few do so within two seconds, so a write that could not be repeated takes no older connection.
std::chrono::seconds longest_idle_for(Effect effect) {
  return effect == Effect::unkeyed_write ? std::chrono::seconds(1) : longest_idle_connection;
}

void name_content_type(HttpRequest& request) {
  if (request.body.empty() || !header_value(request.headers, "Content-Type").empty()) return;
  const bool is_json = request.body.starts_with('{') || request.body.starts_with('[');
  request.headers.emplace_back("Content-Type", is_json ? "application/json" : "application/octet-stream");
}

/// No attempt waits for ever, unless the policy says so with a timeout of its own.
Policy with_time_limit(const Policy& policy, const Context& context) {
  if (policy.options().timeout || policy.options().deadline || context.deadline != never) return policy;
  PolicyOptions options = policy.options();
  options.timeout = default_http_timeout;
  return Policy(std::move(options));
}

}  // namespace

MethodKind kind_of_method(std::string_view method) {
  if (method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE")
    return MethodKind::read;
  return method == "PUT" || method == "DELETE" ? MethodKind::idempotent_write : MethodKind::write;
}

Result<HttpCall> prepare_call(HttpRequest request, const Policy& policy, Context context) {
  try {
    Url url = parse_url(request.url);
    const Effect effect = mark_write(request, context);
    name_content_type(request);
    check_head(request);
    check_options(request);
    std::optional<Proxy> proxy = proxy_for(url, request.proxy);
    Policy limited = with_time_limit(policy, context);
    return HttpCall{{std::move(request), std::move(url), std::move(proxy), longest_idle_for(effect)},
                    std::move(limited),
                    effect,
                    std::move(context)};
  } catch (const std::invalid_argument& refusal) {
    Error error = Error::permanent("invalid_request", refusal.what());
    error.source = policy.name();
    return error;
  }
}

Result<HttpCall> prepare_attempt(HttpRequest request, const Attempt& attempt) {
  Context context = attempt.context();
  context.sink = {};  // the outer policy reports this attempt
  return prepare_call(std::move(request), Policy::once({}), std::move(context));
}

}  // namespace detail
}  // namespace brownout::resilience
