#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/import/wiremock.hpp"
#include "mocks/routing/route_pattern.hpp"

namespace brownout {
namespace {

/// At the slashes that stand outside brackets and parentheses.
std::vector<std::string> segments_of_regex(std::string_view regex) {
  std::vector<std::string> segments(1);
  int depth = 0;
  for (std::size_t at = 0; at < regex.size(); ++at) {
    const bool is_escaped = regex[at] == '\\' && at + 1 < regex.size();
    const char c = regex[at += is_escaped ? 1 : 0];
    if (depth == 0 && c == '?' && is_escaped) break;
    if (!is_escaped) depth += c == '[' || c == '(' ? 1 : c == ']' || c == ')' ? -1 : 0;
    depth == 0 && c == '/' ? void(segments.emplace_back())
                           : void(segments.back().append(is_escaped ? "\\" : "").push_back(c));
  }
  std::erase_if(segments,
                [](const std::string& segment) { return is_among(segment, {"", "^", "$", "?", "?$"}); });
  return segments;
}

/// A segment that is more than plain text becomes a parameter.
std::string path_for_regex(std::string_view regex) {
  auto segments = segments_of_regex(regex.substr(0, regex.size() - (regex.ends_with('$') ? 1 : 0)));
  std::string path;
  int parameters = 0;
  for (std::string& segment : segments) {
    const bool is_last = &segment == &segments.back();
    // "/items.*" is the usual way to allow any query.
    const bool has_open_end = is_last && (segment.ends_with(".*") || segment.ends_with("(.*)"));
    if (has_open_end) segment.resize(segment.size() - (segment.ends_with(')') ? 4 : 2));
    if (const auto query = segment.find("(\\?"); query != std::string::npos) segment.resize(query);
    const bool is_plain = segment.find_first_of("[](){}*+?|") == std::string::npos &&
                          segment.find("\\d") == std::string::npos &&
                          segment.find("\\w") == std::string::npos;
    std::erase(segment, '\\');
    if (!is_plain) {
      const bool takes_slashes = is_last && !has_open_end && segment.find(".+") != std::string::npos;
      path += fmt::format("/{{id{}{}}}", ++parameters > 1 ? std::to_string(parameters) : "",
                          takes_slashes ? "+" : "");
    } else if (!segment.empty()) {
      path += "/" + as_literal_segment(percent_decoded(segment));
    }
    if (has_open_end) path += "/**";
  }
  return path.empty() ? "/" : path;
}

/// TOML has no null, and no `match` may hold a credential.
bool can_be_matched(const boost::json::value& value) {
  if (value.is_array()) return std::ranges::all_of(value.get_array(), can_be_matched);
  return std::ranges::all_of(object_in(value),
                             [](const auto& field) { return can_be_matched(field.value()); }) &&
         !value.is_null() && !value.is_uint64() && !text_in(value).starts_with("${json-unit.") &&
         Secrets().scrub(as_json(value)) == as_json(value);
}

class StubRequest {
 public:
  StubRequest(const boost::json::value& request, const std::function<void(const std::string&)>& loosened)
      : request_(request), loosened_(loosened) {}

  DraftRoute route() {
    const auto method = text_in(member(request_, "method"));
    route_.method = method.empty() || method == "ANY" ? "*" : upper(method);
    read_url();
    std::ignore = route_.pattern();
    for (const auto& [key, place] :
         {std::pair{"queryParameters", "query"}, std::pair{"headers", "header"},
          std::pair{"formParameters", "form"}, std::pair{"pathParameters", "path"}}) {
      for (const auto& [name, matcher] : object_in(member(request_, key)))
        require(place, name, member(matcher, "equalTo"));
    }
    for (const auto& matcher : array_in(member(request_, "bodyPatterns"))) require_of_body(matcher);
    for (const auto* key :
         {"cookies", "basicAuthCredentials", "multipartPatterns", "customMatcher", "host"}) {
      if (!member(request_, key).is_null()) loosened_(fmt::format("its `{}`", key));
    }
    return std::move(route_);
  }

 private:
  void read_url() {
    const auto first_of = [&](const char* one, const char* other) {
      return text_in(member(request_, member(request_, one).is_null() ? other : one));
    };
    const auto url = first_of("url", "urlPath");
    const auto regex = first_of("urlPathPattern", "urlPattern");
    if (!url.empty()) {
      const auto query = std::min(url.find('?'), url.size());
      for (const auto segment : split(url.substr(0, query), '/')) {
        const std::string text = percent_decoded(segment);
        route_.path += Secrets().scrub(text) == text ? "/" + as_literal_segment(text) : "/{credential}";
      }
      for (const auto& [name, value] : parse_query(url.substr(std::min(query + 1, url.size()))))
        require("query", name, boost::json::value(value));
    } else if (!regex.empty()) {
      route_.path = path_for_regex(regex);
      if (route_.path != regex)
        loosened_(fmt::format("its pattern {}, which is now {}", clip(regex, 100), route_.path));
    } else {
      route_.path = member(request_, "urlPathTemplate").is_null()
                        ? "/**"
                        : text_in(member(request_, "urlPathTemplate"));
    }
    if (route_.path.empty()) route_.path = "/";
  }

  void require(std::string_view place, std::string_view name, const boost::json::value& value) {
    const std::string text = valid_utf8(as_text(value));
    const bool is_secret = place == "header" ? is_credential_name(name) : is_credential(name, text);
    const bool is_there =
        place != "path" || route_.path.find(fmt::format("{{{}}}", name)) != std::string::npos;
    if (is_secret || !is_there || value.is_structured() || !can_be_matched(value))
      return loosened_(fmt::format("its condition on {}.{}", place, clip(name, 100)));
    route_.require(place, name, text);
  }

  void require_of_body(const boost::json::value& matcher) {
    const auto& written = member(matcher, "equalToJson");
    boost::json::object json =
        object_in(written.is_string() ? parse_json(text_in(written)).value_or(nullptr) : written);
    const auto& text = member(matcher, member(matcher, "contains").is_null() ? "equalTo" : "contains");
    boost::json::object kept;
    for (const auto& [name, value] : json) {
      if (can_be_matched(boost::json::object{{name, value}})) kept[name] = value;
    }
    if (!kept.empty()) route_.match["json"] = kept;
    const bool has_text = !text_in(text).empty() && can_be_matched(text);
    if (has_text) {
      auto& texts = route_.match["body_contains"];
      (texts.is_array() ? texts.get_array() : texts.emplace_array()).push_back(text);
    }
    if (!has_text && (kept.empty() || kept.size() < json.size()))
      loosened_(fmt::format(
          "{}its `{}`", kept.empty() ? "" : "a part of ",
          object_in(matcher).empty() ? "bodyPatterns" : clip(object_in(matcher).begin()->key(), 40)));
  }

  const boost::json::value& request_;
  const std::function<void(const std::string&)>& loosened_;
  DraftRoute route_;
};

}  // namespace

DraftRoute route_for_stub(const boost::json::value& request,
                          const std::function<void(const std::string&)>& loosened) {
  return StubRequest(request, loosened).route();
}

}  // namespace brownout
