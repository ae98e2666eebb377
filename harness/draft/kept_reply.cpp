#include "harness/draft/kept_reply.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/credentials.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

/// They stand in the scenario itself, which has a limit of its own.
constexpr std::size_t most_recorded_message_bytes = 100 << 10;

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

bool is_checksum(std::string_view header) {
  const std::string name = lower(header);
  return name.find("checksum") != std::string::npos || name.ends_with("digest") || name.ends_with("-md5") ||
         name == "x-goog-hash";
}

}  // namespace

DraftReply kept_messages(const SeenExchange& exchange, const Secrets& secrets) {
  const WebSocketMessages seen(exchange.reply.body);
  DraftReply reply{.status = switching_protocols,
                   .interval = exchange.length / std::max<std::size_t>(seen.texts.size(), 1),
                   .closes = exchange.server_closed_first};
  std::size_t room = most_recorded_message_bytes;
  for (const std::string& text : seen.texts) {
    if (text.size() + 4 > room) break;
    room -= text.size() + 4;
    reply.messages.push_back(valid_utf8(text_without_credentials(text, secrets)));
  }
  return reply;
}

DraftReply kept_reply(const Reply& real, std::string_view method, const Secrets& secrets) {
  DraftReply reply{
      .status = real.status,
      .body = is_binary(real) ? secrets.blank_out(real.body) : text_without_credentials(real.body, secrets)};
  for (const auto& [name, value] : real.headers) {
    if (iequals(name, "Set-Cookie")) {
      reply.headers.emplace_back("Set-Cookie", value.substr(0, value.find('=')) + "=redacted; Path=/");
    } else if (iequals(name, "Content-Length")) {
      if (method == "HEAD" && is_digits(value)) set_header(reply.headers, name, value);
    } else if (is_worth_keeping(name) && (reply.body == real.body || !is_checksum(name))) {
      const auto kept = is_credential_name(name) ? std::string(redacted) : secrets.scrub(value);
      const auto earlier = iequals(name, "Link") ? find_header(reply.headers, name) : std::nullopt;
      set_header(reply.headers, name, earlier ? fmt::format("{}, {}", *earlier, kept) : kept);
    }
  }
  return reply;
}

}  // namespace brownout
