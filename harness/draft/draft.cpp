#include "harness/draft/draft.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <span>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "mocks/resources/item_path.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

/// Its own, or else its method and the last two words of its path, as in get_orders_by_id.
std::string name_for(const DraftRoute& route) {
  constexpr std::size_t longest = 60;
  if (const auto own = snake_case(route.name); !own.empty()) return own.substr(0, longest);
  const std::string shape = without_names(route.path);
  auto words = split(shape, '/');
  const bool names_one = !words.empty() && words.back().starts_with('{');
  std::erase_if(words, [](std::string_view word) {
    return word.starts_with('{') || word == "api" || (word.size() == 2 && word.starts_with('v'));
  });
  std::string name = route.method;
  for (const auto word : std::span(words).last(std::min<std::size_t>(words.size(), 2)))
    name.append("/").append(word);
  return snake_case(name + (names_one ? "/by/id" : "")).substr(0, longest);
}

/// "/orders" for DELETE /orders/{id} and for POST /orders/{id}/cancel. Otherwise nothing that a path could
/// be.
std::string collection_undone_by(const DraftRoute& route) {
  const std::string shape = without_names(route.path);
  for (const std::string_view verb :
       {"", "/cancel", "/refund", "/refunds", "/void", "/release", "/reverse", "/revoke"}) {
    const std::string ending = fmt::format("/{{}}{}", verb);
    if (shape.ends_with(ending) && (verb.empty() ? route.method == "DELETE" : route.method != "GET"))
      return shape.substr(0, shape.size() - ending.size());
  }
  return "none";
}

}  // namespace

DraftUpstream& Draft::upstream_for(const std::string& host) {
  const auto known = std::ranges::find_if(upstreams, [&](const DraftUpstream& upstream) {
    return host.empty() ? upstream.hosts.empty() : std::ranges::count(upstream.hosts, host) > 0;
  });
  if (known != upstreams.end()) return *known;
  std::string name = host.empty() ? "api" : upstream_name_for(host);
  while (std::ranges::count(upstreams, name, &DraftUpstream::name) > 0) name += '_';
  return upstreams.emplace_back(
      DraftUpstream{name, host.empty() ? std::vector<std::string>() : std::vector{host}});
}

void DraftRoute::require(std::string_view place, std::string_view key, std::string_view value) {
  auto& conditions = match[place];
  (conditions.is_object() ? conditions.get_object() : conditions.emplace_object())[valid_utf8(key)] =
      valid_utf8(value);
}

std::string snake_case(std::string_view text) {
  std::string name;
  unsigned char before = 0;
  for (const unsigned char c : text) {
    const bool begins_word = std::isalnum(before) == 0 || (std::isupper(c) != 0 && std::islower(before) != 0);
    if (std::isalnum(c) != 0)
      name.append(begins_word && !name.empty() ? "_" : "").push_back(static_cast<char>(std::tolower(c)));
    before = c;
  }
  return name;
}

std::string without_names(std::string_view path) {
  std::string shape;
  for (auto segment : split(without_format(path), '/')) {
    const auto colon = std::min(segment.find(':'), segment.size());
    shape.append("/").append(segment.starts_with('{') ? "{}" : segment.substr(0, colon));
    if (colon < segment.size()) shape.append("/").append(segment.substr(colon + 1));
  }
  return shape;
}

std::string as_literal_segment(std::string_view segment) {
  if (escape_controls(segment) != segment || segment.starts_with(':')) return url_encoded(segment);
  return percent_encoded(segment, "%{}*?#/ ");
}

void put_placeholder(DraftReply& reply, std::string_view path, std::string_view placeholder) {
  auto json = parse_json(reply.body);
  auto* field = json ? find_field(*json, path) : nullptr;
  if (!field || !(field->is_string() || field->is_number())) return;
  const std::string mark = token(digest(reply.body));
  const std::string written =
      field->is_string() ? fmt::format(R"("{}")", placeholder) : std::string(placeholder);
  *field = mark;
  // Two braces can meet only within a string, where JSON has another way to write one.
  reply.body = boost::algorithm::replace_all_copy(as_json(*json), "{{", R"({\u007b)");
  boost::algorithm::replace_first(reply.body, '"' + mark + '"', written);
  reply.has_placeholders = true;
}

void finish_routes(DraftUpstream& upstream) {
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  std::map<std::string, const DraftRoute*> creators;
  for (DraftRoute& route : upstream.routes) {
    const std::string wish = name_for(route);
    for (route.name = wish; !taken.insert(route.name).second;)
      route.name = fmt::format("{}_{}", wish, ++repeats[wish] + 1);
    if (route.effect && route.method == "POST") creators.emplace(without_names(route.path), &route);
  }
  for (DraftRoute& route : upstream.routes) {
    const auto creator = creators.find(collection_undone_by(route));
    if (creator == creators.end()) continue;
    route.undoes = creator->second->name;
    route.effect = route.is_taken_for_read = false;
  }
}

}  // namespace brownout
