#include <array>

#include <brownout/resilience/detail/http_call.hpp>
#include <fmt/format.h>

#include "letters.hpp"
#include "require.hpp"

namespace brownout::resilience::detail {
namespace {

bool only_reads(const HttpRequest& request) {
  return kind_of_method(request.method) == MethodKind::read && request.body.empty();
}

/// Browsers answer a 301 or a 302 to a write with a GET, whose 200 would pass for the write's success.
bool is_followed(const HttpRequest& request, const HttpReply& reply) {
  const int status = reply.status;
  const bool keeps_meaning = status == 303 || status == 307 || status == 308;
  return (keeps_meaning || ((status == 301 || status == 302) && only_reads(request))) &&
         request.most_redirects > 0 && !reply.header("Location").empty() &&
         std::ranges::count(request.also_ok, status) == 0;
}

bool is_same_server(const Url& from, const Url& to) {
  const bool is_upgrade = !from.secure && from.port == "80" && to.secure && to.port == "443";
  return iequals(from.host, to.host) && (is_upgrade || (from.secure == to.secure && from.port == to.port));
}

/// A credential may stand under any name, so only headers that are known to hold none are kept.
void drop_credentials(HttpRequest& request) {
  constexpr auto harmless = std::to_array<std::string_view>(
      {"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "If-Match", "If-Modified-Since",
       "If-None-Match", "If-Range", "If-Unmodified-Since", "Range", "User-Agent"});
  std::erase_if(request.headers, [&harmless](const auto& header) {
    return std::ranges::none_of(harmless,
                                [&header](std::string_view name) { return iequals(name, header.first); });
  });
  request.cert_file.clear();
  request.key_file.clear();
}

void turn_into_get(HttpRequest& request) {
  if (request.method != "HEAD") request.method = "GET";
  request.body.clear();
  std::erase_if(request.headers, [&request](const auto& header) {
    return iequals(header.first.substr(0, 8), "Content-") || iequals(header.first, request.key_header);
  });
}

/// Throws std::invalid_argument if it is not safe to go there.
Hop redirected(Hop hop, const HttpReply& reply) {
  Url url = resolve_reference(hop.url, reply.header("Location"));
  require(url.secure || !hop.url.secure, "it leads from https to http");
  if (reply.status == 303) turn_into_get(hop.request);
  if (!is_same_server(hop.url, url)) {
    require(only_reads(hop.request), "it would send a write or a body to another server");
    drop_credentials(hop.request);
  }
  hop.proxy = proxy_for(url, hop.request.proxy);
  hop.url = std::move(url);
  return hop;
}

}  // namespace

std::optional<Result<HttpReply>> HttpAttempt::take(Result<HttpReply> transferred) {
  if (transferred && is_followed(hop().request, transferred.value())) {
    std::optional<Error> refusal = follow(std::move(transferred).value());
    if (!refusal) return std::nullopt;
    transferred = std::move(*refusal);
  } else if (transferred) {
    transferred = judge_reply(hop().request, std::move(transferred).value(), clock_of(call_.context).date());
  }
  if (transferred || !applied_) return transferred;
  Error error = std::move(transferred).error();
  error.maybe_applied = true;
  return error;
}

std::optional<Error> HttpAttempt::follow(HttpReply reply) {
  applied_ = applied_ || reply.status == 303;
  try {
    require(++redirects_ <= hop().request.most_redirects, "there were too many");
    redirected_ = redirected(hop(), reply);
    return std::nullopt;
  } catch (const std::invalid_argument& reason) {
    Error error = Error::permanent(
        "redirect", fmt::format("HTTP {}: the redirect is not followed: {}", reply.status, reason.what()));
    error.status = reply.status;
    error.reply = std::make_shared<const HttpReply>(std::move(reply));
    return error;
  }
}

}  // namespace brownout::resilience::detail
