#include "harness/search/audit/request_kinds.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/model/describe.hpp"

namespace brownout {
namespace {

/// A file's name is no id, however many digits it has, unless all before its extension is a number or a
/// digest.
bool reads_as_id(std::string_view segment) {
  constexpr std::size_t longest_word = 24;
  constexpr std::size_t shortest_digest = 8;
  const auto dot = segment.rfind('.');
  const bool is_file = dot != std::string_view::npos && dot + 1 < segment.size() &&
                       segment.size() - dot <= 9 &&
                       std::isalpha(static_cast<unsigned char>(segment[dot + 1])) != 0 &&
                       segment.find('@') == std::string_view::npos;
  if (is_file) {
    const auto stem = segment.substr(0, std::min(segment.find_first_not_of("0123456789abcdef-"), dot));
    const bool is_number = stem.size() == dot && is_digits(stem);
    return is_number || (segment[stem.size()] == '.' && stem.size() >= shortest_digest && has_digit(stem));
  }
  const bool is_version = segment.size() <= 3 && segment.starts_with('v');
  const auto capitals = std::ranges::count_if(segment, [](char c) { return c >= 'A' && c <= 'Z'; });
  // A token may happen to have no digit, but it has far more capitals than a name in camel case.
  return (has_digit(segment) && !is_version) ||
         (segment.size() > longest_word && std::cmp_greater(capitals * 4, segment.size()));
}

}  // namespace

std::string path_pattern(const Exchange& exchange, const Reference& reference) {
  if (exchange.grpc) return exchange.path;
  std::string pattern;
  for (std::size_t place = 0; const auto segment : split(exchange.path, '/')) {
    const auto field =
        Reference::field_id(exchange.detail.identity.scope, {"path." + std::to_string(place++)});
    pattern.append("/").append(reference.varying.contains(field) || reads_as_id(segment) ? "{id}" : segment);
  }
  return pattern.empty() ? "/" : pattern;
}

RequestKinds::RequestKinds(const Reference& reference, const Routes& routes)
    : reference_(reference), routes_(routes) {
  for (const Run& run : reference.runs) {
    int chains = 0;
    for (const Exchange& first : run.exchanges) {
      if (first.chain <= chains) continue;
      chains = first.chain;
      methods_[first.route].insert(first.method);
      paths_[first.route].insert(first.path);
      auto& alike = routes_alike_[shape_of(first)];
      if (std::ranges::count(alike, first.route) == 0) alike.push_back(first.route);
      upstreams_.insert(first.upstream);
    }
  }
}

std::string RequestKinds::name_of(const Exchange& first) const {
  constexpr std::size_t most_alike = 12;
  if (first.is_bytes()) return describe(first);
  std::string name = methods_.at(first.route).size() > 1 ? first.method + " " + first.route : first.route;
  // A recording has a route for each page of a list.
  if (const auto& alike = routes_alike_.at(shape_of(first)); alike.size() > most_alike) name = alike.front();
  if (first.grpc) {
    // One route may take the calls of many methods.
    if (paths_.at(first.route).size() > 1 || first.route.empty() || first.route.ends_with(".any"))
      name = request_of(first, upstreams_.size() > 1);
  } else if (first.route.empty() || routes_[first.route].guessed) {
    name = fmt::format("{} {}{}", first.method, upstreams_.size() > 1 ? first.upstream : "",
                       path_pattern(first, reference_));
  }
  const std::string& action = first.detail.request.action;
  return clip(action.empty() ? name : name + " " + action, 100);
}

std::string RequestKinds::shape_of(const Exchange& first) const {
  return fmt::format("{} {} {} {}", first.upstream, first.method, path_pattern(first, reference_),
                     first.detail.request.action);
}

}  // namespace brownout
