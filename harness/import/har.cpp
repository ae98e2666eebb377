#include "harness/import/har.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <ranges>

#include <fmt/format.h>

#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/traffic.hpp"
#include "harness/import/document.hpp"
#include "harness/process/interrupt.hpp"
#include "mocks/http/base64.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/http/url.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

Pairs har_pairs(const boost::json::value& list) {
  Pairs pairs;
  for (const auto& item : array_in(list))
    pairs.emplace_back(text_in(member(item, "name")), text_in(member(item, "value")));
  return pairs;
}

/// A HAR file holds bodies unpacked.
Pairs har_headers(const boost::json::value& message, const boost::json::value& content) {
  Pairs headers = har_pairs(member(message, "headers"));
  erase_header(headers, "Content-Encoding");
  std::erase_if(headers, [](const auto& header) {
    return header.first.empty() || !std::ranges::all_of(header.first, is_name_character) ||
           escape_controls(header.second) != header.second;
  });
  const auto type = text_in(member(content, "mimeType"));
  if (!find_header(headers, "Content-Type") && type.find('/') != std::string_view::npos)
    headers.emplace_back("Content-Type", escape_controls(type));
  for (const auto& [name, value] : har_pairs(member(message, "cookies"))) {
    if (member(message, "url").is_string()) headers.emplace_back("Cookie", fmt::format("{}={}", name, value));
  }
  return headers;
}

std::string har_body(const boost::json::value& content) {
  const auto text = text_in(member(content, "text"));
  if (text_in(member(content, "encoding")) == "base64") {
    const auto bytes = from_base64(text);
    if (!bytes) throw std::invalid_argument("its body is not the base64 that it claims to be");
    return *bytes;
  }
  std::string body(text);
  for (const auto& [name, value] : text.empty() ? har_pairs(member(content, "params")) : Pairs())
    body += fmt::format("{}{}={}", body.empty() ? "" : "&", url_encoded(name), url_encoded(value));
  return body;
}

bool is_method(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
}

/// The file has a body as text of its own, in UTF-8, whatever the reply said.
void correct_charset(Reply& reply, const boost::json::value& content) {
  const std::string type(find_header(reply.headers, "Content-Type").value_or(""));
  const auto charset = lower(type).find("charset=");
  const bool is_ascii = std::ranges::all_of(reply.body, [](unsigned char c) { return c < 0x80; });
  if (charset != std::string::npos && !is_ascii && member(content, "encoding") != "base64")
    set_header(reply.headers, "Content-Type", type.substr(0, charset) + "charset=utf-8");
}

/// Throws std::invalid_argument, which says why it is of no use.
int status_of_entry(const boost::json::value& response) {
  const auto status = parse_json(as_text(member(response, "status"))).value_or(nullptr);
  if (status == switching_protocols)
    throw std::invalid_argument("it is a WebSocket, which only `record` keeps");
  if (status.is_int64() && status.get_int64() >= 200 && status.get_int64() <= 599)
    return static_cast<int>(status.get_int64());
  if (status.is_int64() && status.get_int64() > 0)
    throw std::invalid_argument(fmt::format("its status is {}", as_text(status)));
  const auto error = text_in(member(response, "_error"));
  throw std::invalid_argument(error.empty() ? "it got no reply"
                                            : fmt::format("it got no reply ({})", clip(error, 100)));
}

/// Throws as above.
SeenExchange exchange_of(const boost::json::value& entry) {
  const auto& request = member(entry, "request");
  const auto& response = member(entry, "response");
  const int status = status_of_entry(response);
  const auto url = split_url(text_in(member(request, "url")));
  if (!url) throw std::invalid_argument("its URL is not one of HTTP");
  SeenExchange exchange{
      .host = is_localhost(lower(url->host)) ? localhost_at(url->port) : parse_host_pattern(url->host),
      .request = {{.method = upper(text_in(member(request, "method"))),
                   .target = url->target,
                   .headers = har_headers(request, member(request, "postData"))},
                  har_body(member(request, "postData"))},
      .reply = {status, har_headers(response, member(response, "content")),
                har_body(member(response, "content"))}};
  correct_charset(exchange.reply, member(response, "content"));
  // The browser wrote down what it had in its cache, which a program would be sent.
  if (exchange.reply.status == 304 && !exchange.reply.body.empty()) exchange.reply.status = 200;
  if (!is_method(exchange.request.head.method)) throw std::invalid_argument("it has no method");
  return exchange;
}

/// Each browser has its own way to leave one out, so it goes by all that tells of one.
bool lacks_its_body(const boost::json::value& entry, const SeenExchange& exchange) {
  const Reply& reply = exchange.reply;
  if (!reply.body.empty() || exchange.request.head.method == "HEAD" || reply.status / 100 == 3 ||
      !allows_body(reply.status))
    return false;
  const auto& content = member(member(entry, "response"), "content");
  const auto is_positive = [](const boost::json::value& size) {
    return size.is_int64() && size.get_int64() > 0;
  };
  const auto length = find_header(reply.headers, "Content-Length");
  if (is_positive(member(content, "size")) || length.value_or("0") != "0") return true;
  const bool is_said_to_be_empty =
      length || member(content, "text").is_string() || member(content, "size") == 0;
  return !member(content, "comment").is_null() || !is_said_to_be_empty;
}

/// Some APIs give their JSON the type of a script.
bool is_asset(const Reply& reply) {
  const std::string type = lower(find_header(reply.headers, "Content-Type").value_or(""));
  return type.starts_with("font/") || type.starts_with("text/css") ||
         (type.find("javascript") != std::string::npos && !parse_json(reply.body));
}

/// With a fraction and an offset, as in 2024-01-02T03:04:05.678+01:00.
std::optional<std::chrono::duration<double>> start_of(const boost::json::value& entry) {
  const std::string text(text_in(member(entry, "startedDateTime")));
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:", &parts);
  if (!rest) return std::nullopt;
  double seconds = 0;
  std::tm zone{};
  strptime(std::from_chars(rest, text.data() + text.size(), seconds, std::chars_format::fixed).ptr, "%z",
           &zone);
  return std::chrono::duration<double>(static_cast<double>(timegm(&parts) - zone.tm_gmtoff) +
                                       (std::isfinite(seconds) ? seconds : 0));
}

/// Their places in the file, by the time at which they began. One without a time stays behind its neighbour.
std::vector<std::size_t> in_order_of_time(const boost::json::array& entries) {
  std::vector<std::pair<std::chrono::duration<double>, std::size_t>> timed;
  for (const auto& entry : entries)
    timed.emplace_back(start_of(entry).value_or(timed.empty() ? std::chrono::seconds(0) : timed.back().first),
                       timed.size());
  std::ranges::sort(timed);
  const auto places = timed | std::views::values;
  return {places.begin(), places.end()};
}

std::string name_of_entry(const boost::json::value& entry, std::size_t place) {
  const auto& request = member(entry, "request");
  const auto url = text_in(member(request, "url"));
  return fmt::format("entry {} ({} {})", place + 1, clip(text_in(member(request, "method")), 20),
                     clip(url.substr(0, url.find_first_of("?#,")), 300));
}

}  // namespace

Draft import_har(const boost::json::value& har) {
  Draft draft{.origin = "imported from a HAR file"};
  std::vector<SeenExchange> seen;
  std::vector<std::string> assets;
  const auto& entries = array_in(member(member(har, "log"), "entries"));
  for (const std::size_t place : in_order_of_time(entries)) {
    stop_if_interrupted();
    const auto& entry = entries[place];
    try {
      SeenExchange exchange = exchange_of(entry);
      if (is_asset(exchange.reply)) {
        assets.push_back(name_of_entry(entry, place) + ": it is a script, a style or a font of a page");
        continue;
      }
      if (lacks_its_body(entry, exchange))
        draft.left_out.push_back(
            fmt::format("the body of {}, which the file was saved without", name_of_entry(entry, place)));
      seen.push_back(std::move(exchange));
    } catch (const std::invalid_argument& why) {
      draft.left_out.push_back(fmt::format("{}: {}", name_of_entry(entry, place), why.what()));
    }
  }
  Secrets secrets;
  add_traffic(draft, std::move(seen), secrets);
  // They are many, and the least missed.
  draft.left_out.insert(draft.left_out.end(), assets.begin(), assets.end());
  for (auto& note : draft.left_out) note = secrets.scrub(note);
  return draft;
}

}  // namespace brownout
