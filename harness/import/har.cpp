#include "harness/import/har.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/traffic.hpp"
#include "harness/import/document.hpp"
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

/// Throws std::invalid_argument, which says why it is of no use.
SeenExchange exchange_of(const boost::json::value& entry) {
  const auto& request = member(entry, "request");
  const auto& response = member(entry, "response");
  const auto url = split_url(text_in(member(request, "url")));
  if (!url) throw std::invalid_argument("its URL is not one of HTTP");
  const auto& status = member(response, "status");
  if (!status.is_int64() || status.get_int64() < 200 || status.get_int64() > 599)
    throw std::invalid_argument("it got no reply");
  SeenExchange exchange{
      .host = parse_host_pattern(url->host),
      .request = {{.method = upper(text_in(member(request, "method"))),
                   .target = url->target,
                   .headers = har_headers(request, member(request, "postData"))},
                  har_body(member(request, "postData"))},
      .reply = {static_cast<int>(status.get_int64()), har_headers(response, member(response, "content")),
                har_body(member(response, "content"))}};
  // The browser wrote down what it had in its cache, which a program would be sent.
  if (exchange.reply.status == 304 && !exchange.reply.body.empty()) exchange.reply.status = 200;
  if (!is_method(exchange.request.head.method)) throw std::invalid_argument("it has no method");
  return exchange;
}

bool lacks_its_body(const boost::json::value& entry, const SeenExchange& exchange) {
  const auto* size = member(member(member(entry, "response"), "content"), "size").if_int64();
  return size && *size > 0 && exchange.reply.body.empty() && exchange.request.head.method != "HEAD";
}

bool is_asset(const Reply& reply) {
  const std::string type = lower(find_header(reply.headers, "Content-Type").value_or(""));
  return type.starts_with("font/") || type.starts_with("text/css") ||
         type.find("javascript") != std::string::npos;
}

}  // namespace

Draft import_har(const boost::json::value& har) {
  Draft draft{.origin = "imported from a HAR file"};
  std::vector<SeenExchange> seen;
  std::size_t assets = 0;
  for (std::size_t number = 0; const auto& entry : array_in(member(member(har, "log"), "entries"))) {
    ++number;
    try {
      SeenExchange exchange = exchange_of(entry);
      if (is_asset(exchange.reply)) {
        ++assets;
        continue;
      }
      if (lacks_its_body(entry, exchange))
        draft.left_out.push_back(
            fmt::format("the body of entry {}, which the file was saved without", number));
      seen.push_back(std::move(exchange));
    } catch (const std::invalid_argument& why) {
      draft.left_out.push_back(fmt::format("entry {}: {}", number, why.what()));
    }
  }
  if (assets > 0)
    draft.left_out.push_back(counted(assets, "request") + " for a page's scripts, styles and fonts");
  Secrets secrets;
  add_traffic(draft, std::move(seen), secrets);
  return draft;
}

}  // namespace brownout
