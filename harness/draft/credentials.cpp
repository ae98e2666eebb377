#include "harness/draft/credentials.hpp"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/text.hpp"
#include "core/secrets/find.hpp"
#include "core/secrets/names.hpp"
#include "mocks/apis/aws/s3.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/recording/request_secrets.hpp"
#include "mocks/resources/item_path.hpp"

namespace brownout {
namespace {

/// Holds a JWT's place while the credentials around it are taken out.
constexpr std::string_view jwt_mark = "{{jwt}}";

using UnclearValue = std::function<void(std::string_view value, const boost::json::object& neighbours)>;

void each_unclear_value(const boost::json::value& json, const UnclearValue& visit) {
  for (const auto& item : array_in(json)) each_unclear_value(item, visit);
  for (const auto& [name, value] : object_in(json)) {
    if (value.is_string() && secrecy_of(name) == Secrecy::possible && find_secrets(text_in(value)).empty())
      visit(text_in(value), json.get_object());
    each_unclear_value(value, visit);
  }
}

bool describes_stored_object(const boost::json::object& fields) {
  return std::ranges::any_of(fields, [](const auto& field) {
    return is_among(bare_name(field.key()), {"etag", "size", "bucket", "lastmodified", "contenttype"});
  });
}

/// Each segment, and each ending of several.
void add_names_in_path(const ParsedRequest& parsed, std::unordered_set<std::uint64_t>& names) {
  const std::string path = *parsed.field("request.path");
  for (const auto segment : split(path, '/')) {
    names.insert(digest(segment));
    names.insert(digest(without_format(segment)));
    if (parsed.segments().size() <= RoutePattern::most_segments)
      names.insert(digest(std::string_view(path).substr(segment.begin() - std::string_view(path).begin())));
  }
}

void exempt_names_of_things(Secrets& secrets, std::span<const SeenExchange> seen) {
  std::unordered_set<std::uint64_t> in_paths;
  Secrets presented;
  for (const SeenExchange& exchange : seen) {
    const ParsedRequest parsed(exchange.request);
    add_names_in_path(parsed, in_paths);
    for (const auto& [name, value] : exchange.request.head.headers) {
      if (is_credential_name(name)) learn_header(presented, name, value);
    }
    for (const auto& [name, value] : parsed.query_fields()) {
      if (secrecy_of(name) == Secrecy::certain) presented.learn(value);
    }
  }
  const auto exempt = [&](std::string_view value) {
    if (presented.scrub(value) == value) secrets.exempt(value);
  };
  for (const SeenExchange& exchange : seen) {
    const std::string& body = exchange.reply.body;
    each_unclear_value(parse_json(body).value_or(nullptr),
                       [&](std::string_view value, const auto& neighbours) {
                         if (in_paths.contains(digest(value)) || describes_stored_object(neighbours))
                           exempt(value);
                       });
    const auto has = [&](std::string_view tag) { return body.find(tag) != std::string::npos; };
    if (body.starts_with('<') &&
        (has("<Contents>") || has("<Bucket>") || has("<Deleted>") || has("<VersionId>")))
      std::ranges::for_each(texts_within(body, "Key"), exempt);
  }
}

void scrub_strings(boost::json::value& value, const Secrets& secrets) {
  if (value.is_string()) value = secrets.scrub(value.get_string());
  if (value.is_array()) {
    for (auto& item : value.get_array()) scrub_strings(item, secrets);
  }
  if (!value.is_object()) return;
  for (auto& member : value.get_object()) {
    const std::string text =
        member.value().is_string() || member.value().is_number() ? as_text(member.value()) : "";
    if (!text.empty() && text != jwt_mark && !secrets.is_exempt(text) && is_credential(member.key(), text))
      member.value() = member.value().is_string() ? boost::json::value(redacted) : boost::json::value(0);
    scrub_strings(member.value(), secrets);
  }
}

std::string scrub_body(const std::string& body, const Secrets& secrets) {
  std::string scrubbed = secrets.scrub(body);
  auto json = scrubbed == body || parse_json(scrubbed) ? std::nullopt : parse_json(body);
  if (!json) return scrubbed;
  scrub_strings(*json, secrets);
  return as_json(*json);
}

}  // namespace

void learn_credentials(Secrets& secrets, std::span<const SeenExchange> seen) {
  exempt_names_of_things(secrets, seen);
  for (const SeenExchange& exchange : seen) {
    learn_request(secrets, ParsedRequest(exchange.request));
    // A word in the sources of an archive is no credential of this run.
    is_binary(exchange.reply) ? learn_reply(secrets, {.headers = exchange.reply.headers})
                              : learn_reply(secrets, exchange.reply);
  }
}

void exempt_unclear_names(Secrets& secrets, const boost::json::value& example) {
  each_unclear_value(example, [&](std::string_view value, const auto&) { secrets.exempt(value); });
}

bool is_binary(const Reply& reply) {
  const std::string type = lower(find_header(reply.headers, "Content-Type").value_or(""));
  const bool is_said_to_be_text =
      type.starts_with("text/") || type.find("json") != std::string::npos || type.ends_with("xml");
  if (reply.status == switching_protocols || is_grpc(reply.headers)) return false;
  return reply.body.find('\0') != std::string::npos || reply.body.starts_with("%PDF-") ||
         (!is_said_to_be_text && valid_utf8(reply.body) != reply.body);
}

/// A client may read a JWT to see when it expires, so one is replaced by another, which opens nothing:
/// {"alg":"none"} and {"sub":"redacted","exp":4102444800}.
std::string text_without_credentials(const std::string& text, const Secrets& secrets) {
  constexpr std::string_view blank_jwt =
      "eyJhbGciOiJub25lIn0.eyJzdWIiOiJyZWRhY3RlZCIsImV4cCI6NDEwMjQ0NDgwMH0.cmVkYWN0ZWQ";
  if (text.find(jwt_mark) != std::string::npos || text.find("eyJ") == std::string::npos)
    return scrub_body(text, secrets);
  std::string marked;
  std::string_view rest = text;
  for (const FoundSecret& secret : find_secrets(text)) {
    if (!secret.value.starts_with("eyJ") || std::ranges::count(secret.value, '.') != 2) continue;
    marked.append(rest.begin(), secret.value.begin()).append(jwt_mark);
    rest.remove_prefix(secret.value.end() - rest.begin());
  }
  return boost::algorithm::replace_all_copy(scrub_body(marked.append(rest), secrets), jwt_mark, blank_jwt);
}

std::string note_on_credentials(std::string_view request, const Reply& real) {
  return fmt::format("the reply to {}, in which a credential is hidden{}", request,
                     is_binary(real) ? ". It keeps its length, but a checksum within it no longer fits" : "");
}

}  // namespace brownout
