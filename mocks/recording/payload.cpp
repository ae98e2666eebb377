#include "mocks/recording/payload.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <boost/json/serialize.hpp>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "mocks/http/multipart.hpp"

namespace brownout {
namespace {

/// The names under "part." that the route ignores.
std::vector<std::string_view> ignored(const ParsedRequest& parsed, std::string_view part) {
  std::vector<std::string_view> names;
  if (!parsed.route()) return names;
  for (const std::string_view name : parsed.route()->ignore) {
    if (name.starts_with(part)) names.push_back(name.substr(part.size()));
  }
  return names;
}

/// A sum, so that the order of the fields does not matter.
std::uint64_t digest_of_fields(const Pairs& fields, const std::vector<std::string_view>& left_out) {
  std::uint64_t sum = 0;
  for (const auto& [name, value] : fields) {
    if (std::ranges::count(left_out, name) == 0) sum += mix(digest(name), digest(value));
  }
  return sum;
}

std::uint64_t digest_of_json(const boost::json::value& value) {
  std::uint64_t state = static_cast<std::uint64_t>(value.kind());
  if (value.is_object()) {
    for (const auto& field : value.get_object())
      state += mix(digest(field.key()), digest_of_json(field.value()));
  } else if (value.is_array()) {
    for (const auto& element : value.get_array()) state = mix(state, digest_of_json(element));
  } else {
    state = mix(state, digest(as_text(value)));
  }
  return state;
}

std::uint64_t digest_of_path(const ParsedRequest& parsed) {
  const auto left_out = ignored(parsed, "path.");
  std::uint64_t state = digest(parsed.method());
  for (std::size_t i = 0; i < parsed.segments().size(); ++i) {
    const auto* pattern = left_out.empty() ? nullptr : &parsed.route()->pattern.segments;
    const bool skipped = pattern && i < pattern->size() &&
                         (*pattern)[i].kind == RoutePattern::Kind::parameter &&
                         std::ranges::count(left_out, (*pattern)[i].text) > 0;
    if (!skipped) state = mix(state, digest(parsed.segments()[i]));
  }
  return state;
}

/// Clients draw a new boundary each time that they encode a multipart body.
std::uint64_t digest_of_parts(const std::vector<Part>& parts, const std::vector<std::string_view>& left_out) {
  std::uint64_t state = empty_digest;
  for (const Part& part : parts) {
    if (std::ranges::count(left_out, part.name) == 0)
      state = mix(state, digest(part.content, digest(part.head)));
  }
  return state;
}

std::uint64_t digest_of_body(const ParsedRequest& parsed) {
  const Request& request = parsed.request();
  if (request.body.empty()) return request.body_digest;
  if (const auto parts = parts_of(request); !parts.empty())
    return digest_of_parts(parts, ignored(parsed, "form."));
  if (parsed.json()) {
    const auto left_out = ignored(parsed, "json.");
    if (left_out.empty()) return digest_of_json(*parsed.json());
    auto kept = *parsed.json();
    for (const auto path : left_out) erase_field(kept, path);
    return digest_of_json(kept);
  }
  const auto left_out = ignored(parsed, "form.");
  if (left_out.empty() || parsed.form_fields().empty()) return request.body_digest;
  return digest_of_fields(parsed.form_fields(), left_out);
}

std::uint64_t digest_of_terms(const Pairs& headers) {
  constexpr std::array<std::string_view, 9> names{
      "Accept",        "Content-Encoding", "Content-Type",        "Expect", "If-Match",
      "If-None-Match", "If-Range",         "If-Unmodified-Since", "Range"};
  std::uint64_t sum = 0;
  for (const auto& header : headers) {
    const auto is_it = [&](std::string_view name) {
      return name.size() == header.first.size() && iequals(name, header.first);
    };
    // Without its parameters, since a multipart boundary is one.
    if (std::ranges::any_of(names, is_it))
      sum += digest(std::string_view(header.second).substr(0, header.second.find(';')));
  }
  return sum;
}

using Flat = std::map<std::string, std::string>;

void flatten(const boost::json::value& value, const std::string& path, Flat& out) {
  if (!value.is_object()) {
    out[path] = boost::json::serialize(value);
    return;
  }
  for (const auto& field : value.get_object())
    flatten(field.value(), path + "." + std::string(field.key()), out);
}

Flat all_fields(const ParsedRequest& parsed) {
  Flat fields;
  for (const auto& [name, value] : parsed.query_fields()) fields["query." + name] = value;
  for (const auto& [name, value] : parsed.form_fields()) fields["form." + name] = value;
  if (parsed.json() && parsed.json()->is_object()) flatten(*parsed.json(), "json", fields);
  return fields;
}

bool names_a_stamp(std::string_view field) {
  constexpr std::array<std::string_view, 10> stamps{"ts",        "timestamp", "now",   "sentat",
                                                    "nonce",     "attempt",   "retry", "retrycount",
                                                    "requestid", "signature"};
  std::string name = lower(field.substr(field.rfind('.') + 1));
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  return std::ranges::count(stamps, name) > 0;
}

}  // namespace

std::uint64_t substance_of(const ParsedRequest& parsed) {
  const bool has_fields = !parsed.form_fields().empty() && parts_of(parsed.request()).empty();
  const bool is_object = parsed.json() && parsed.json()->is_object();
  std::uint64_t sum = mix(digest_of_path(parsed), has_fields || is_object ? 0 : digest_of_body(parsed));
  for (const auto& [name, value] : all_fields(parsed)) {
    if (!names_a_stamp(name)) sum += mix(digest(name), digest(value));
  }
  return sum;
}

Payload payload_of(const ParsedRequest& parsed) {
  const auto query =
      parsed.query().empty() ? 0 : digest_of_fields(parsed.query_fields(), ignored(parsed, "query."));
  const auto target = mix(digest_of_path(parsed), query);
  return {target, mix(target, digest_of_body(parsed)), digest_of_terms(parsed.request().head.headers)};
}

std::vector<std::string> differing_fields(const ParsedRequest& first, const ParsedRequest& second) {
  const Flat before = all_fields(first);
  const Flat after = all_fields(second);
  std::vector<std::string> names;
  if (!std::ranges::equal(before, after, {}, &Flat::value_type::first, &Flat::value_type::first))
    return names;
  const auto* route = second.route();
  for (const auto& [name, value] : before) {
    if (after.at(name) != value && (!route || std::ranges::count(route->ignore, name) == 0))
      names.push_back(name);
  }
  return names;
}

}  // namespace brownout
