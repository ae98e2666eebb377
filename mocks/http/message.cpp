#include "mocks/http/message.hpp"

#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include "core/base/placeholders.hpp"

namespace brownout {

bool is_json(const Reply& reply) {
  const auto type = lower(find_header(reply.headers, "Content-Type").value_or(""));
  return allows_body(reply.status) && (reply.streamed || type.find("json") != std::string::npos);
}

Reply json_reply(int status, std::string body) {
  return {.status = status, .headers = {{"Content-Type", "application/json"}}, .body = std::move(body)};
}

Reply error_reply(int status, std::string_view message) {
  return json_reply(status, fmt::format(R"({{"error":"{}"}})", escape(message, Escaping::json)));
}

Reply html_page() {
  return {.headers = {{"Content-Type", "text/html"}},
          .body = "<!doctype html><html><body><h1>Down for maintenance</h1></body></html>"};
}

std::string_view reason_phrase(int status) {
  namespace http = boost::beast::http;
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  if (known == http::status::unknown) return "Status";
  const auto phrase = http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

}  // namespace brownout
