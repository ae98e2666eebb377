#include "harness/draft/kept_reply.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "core/secrets/find.hpp"
#include "core/secrets/names.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

/// They stand in the scenario itself, which has a limit of its own.
constexpr std::size_t most_recorded_message_bytes = 100 << 10;

/// Holds a JWT's place while the credentials around it are taken out.
constexpr std::string_view jwt_mark = "{{jwt}}";

/// Whether a client may act on it. The rest would be stale, or are only about the way that the reply came.
bool is_worth_keeping(std::string_view header) {
  const std::string name = lower(header);
  constexpr auto noise = std::to_array<std::string_view>(
      {"date",           "server",    "age",        "via",        "vary",
       "expires",        "pragma",    "nel",        "cf-",        "alt-svc",
       "cache-",         "x-cache",   "connection", "keep-alive", "transfer-encoding",
       "access-control", "policy",    "security",   "x-frame",    "x-xss",
       "-options",       "report-to", "powered-by", "ratelimit",  "rate-limit",
       "request-id",     "requestid", "trace",      "timing",     "runtime",
       "x-amz-id",       "x-amz-cf",  "x-served",   "x-envoy"});
  const auto is_in_name = [&](std::string_view part) {
    return part.size() <= 4 && !part.ends_with('-') ? name == part : name.find(part) != std::string::npos;
  };
  return !name.starts_with(':') && std::ranges::none_of(noise, is_in_name);
}

/// A client takes only the reply that has its request's id.
void echo_id(DraftReply& reply) {
  auto json = parse_json(reply.body);
  auto* id = json && json->is_object() ? json->get_object().if_contains("id") : nullptr;
  if (!id || id->is_null()) return;
  const bool is_text = id->is_string();
  *id = "{{json.id}}";
  reply.body = as_json(*json);
  constexpr std::string_view quoted = R"("{{json.id}}")";
  if (!is_text) reply.body.replace(reply.body.find(quoted), quoted.size(), "{{json.id}}");
  reply.has_placeholders = placeholders(reply.body).size() == 1;
}

void scrub_strings(boost::json::value& value, const Secrets& secrets) {
  if (value.is_string()) value = secrets.scrub(value.get_string());
  if (value.is_array()) {
    for (auto& item : value.get_array()) scrub_strings(item, secrets);
  }
  if (!value.is_object()) return;
  for (auto& member : value.get_object()) {
    const bool is_secret = member.value().is_primitive() && !member.value().is_bool() &&
                           !member.value().is_null() && as_text(member.value()) != jwt_mark &&
                           is_credential(member.key(), as_text(member.value()));
    if (is_secret)
      member.value() = member.value().is_string() ? boost::json::value(redacted) : boost::json::value(0);
    scrub_strings(member.value(), secrets);
  }
}

/// JSON stays JSON, and keeps its very bytes unless there is something to hide.
std::string scrub_body(const std::string& body, const Secrets& secrets) {
  std::string scrubbed = secrets.scrub(body);
  auto json = scrubbed == body || parse_json(scrubbed) ? std::nullopt : parse_json(body);
  if (!json) return scrubbed;
  scrub_strings(*json, secrets);
  return as_json(*json);
}

/// A client may read a JWT to see when it expires, so one is replaced by another, which opens nothing:
/// {"alg":"none"} and {"sub":"redacted","exp":4102444800}.
std::string kept_body(const std::string& body, const Secrets& secrets) {
  constexpr std::string_view blank_jwt =
      "eyJhbGciOiJub25lIn0.eyJzdWIiOiJyZWRhY3RlZCIsImV4cCI6NDEwMjQ0NDgwMH0.cmVkYWN0ZWQ";
  if (body.find(jwt_mark) != std::string::npos) return scrub_body(body, secrets);
  std::string marked;
  std::string_view rest = body;
  for (const FoundSecret& secret : find_secrets(body)) {
    if (!secret.value.starts_with("eyJ") || std::ranges::count(secret.value, '.') != 2) continue;
    marked.append(rest.begin(), secret.value.begin()).append(jwt_mark);
    rest.remove_prefix(secret.value.end() - rest.begin());
  }
  return boost::algorithm::replace_all_copy(scrub_body(marked.append(rest), secrets), jwt_mark, blank_jwt);
}

DraftReply kept_messages(const SeenExchange& exchange, const Secrets& secrets) {
  const WebSocketMessages seen(exchange.reply.body);
  DraftReply reply{.status = switching_protocols,
                   .interval = exchange.length / std::max<std::size_t>(seen.texts.size(), 1),
                   .closes = exchange.server_closed_first};
  std::size_t room = most_recorded_message_bytes;
  for (const std::string& text : seen.texts) {
    if (text.size() + 4 > room) break;
    room -= text.size() + 4;
    // In a scenario, a placeholder that is none of ours would be an error.
    if (placeholders(text).empty()) reply.messages.push_back(valid_utf8(kept_body(text, secrets)));
  }
  return reply;
}

}  // namespace

DraftReply kept_reply(const SeenExchange& exchange, const SeenRequest& request, const Secrets& secrets) {
  if (exchange.reply.status == switching_protocols) return kept_messages(exchange, secrets);
  DraftReply reply{.status = exchange.reply.status, .body = kept_body(exchange.reply.body, secrets)};
  for (const auto& [name, value] : exchange.reply.headers) {
    if (iequals(name, "Set-Cookie")) {
      reply.headers.emplace_back("Set-Cookie", value.substr(0, value.find('=')) + "=redacted; Path=/");
    } else if (iequals(name, "Content-Length")) {
      if (exchange.request.head.method == "HEAD" && is_digits(value)) set_header(reply.headers, name, value);
    } else if (is_worth_keeping(name)) {
      const auto kept = is_credential_name(name) ? std::string(redacted) : secrets.scrub(value);
      const auto earlier = iequals(name, "Link") ? find_header(reply.headers, name) : std::nullopt;
      set_header(reply.headers, name, earlier ? fmt::format("{}, {}", *earlier, kept) : kept);
    }
  }
  if (request.protocol == Protocol::json_rpc) echo_id(reply);
  return reply;
}

}  // namespace brownout
