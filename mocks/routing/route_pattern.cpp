#include "mocks/routing/route_pattern.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "mocks/http/url.hpp"

namespace brownout {
namespace {

RoutePattern::Segment parse_segment(std::string_view text) {
  using Kind = RoutePattern::Kind;
  if (text == "**") return {Kind::rest, ""};
  if (text == "*") throw std::invalid_argument("write {name} for one segment of a path, or ** for the rest");
  if (text.starts_with(':')) {
    throw std::invalid_argument(fmt::format("write a path parameter as {{{}}}", text.substr(1)));
  }
  if (text.find_first_of("{}") == std::string_view::npos) return {Kind::literal, percent_decoded(text)};
  const auto open = text.find('{');
  const auto close = text.find('}');
  if (open != text.rfind('{') || close != text.rfind('}') || close == std::string_view::npos ||
      open >= close || close == open + 1) {
    throw std::invalid_argument("a segment holds one path parameter, as in /items/{id} or /items/{id}.json");
  }
  const auto name = text.substr(open + 1, close - open - 1);
  const bool spans = name.size() > 1 && name.ends_with('+');
  return {Kind::parameter,
          std::string(name.substr(0, name.size() - (spans ? 1 : 0))),
          {percent_decoded(text.substr(0, open)), percent_decoded(text.substr(close + 1)), spans}};
}

bool spans_segments(const RoutePattern::Segment& segment) { return segment.frame.spans_segments; }

}  // namespace

std::optional<std::string_view> RoutePattern::Frame::value_in(std::string_view segment) const {
  if (segment.size() <= size() || !segment.starts_with(before) || !segment.ends_with(after))
    return std::nullopt;
  return segment.substr(before.size(), segment.size() - size());
}

RoutePattern RoutePattern::parse(std::string_view text) {
  text = trimmed(text);
  const auto space = std::min(text.find_first_of(" \t"), text.size());
  RoutePattern pattern{upper(text.substr(0, space)), std::string(trimmed(text.substr(space)))};
  const auto letter = [](char c) { return (c >= 'A' && c <= 'Z') || c == '-'; };
  if (pattern.path == "**") pattern.path = "/**";
  if (!pattern.path.starts_with('/') ||
      (pattern.method != "*" && !std::ranges::all_of(pattern.method, letter))) {
    throw std::invalid_argument(R"(write a method and a path, such as "GET /items/{id}")");
  }
  if (pattern.path.find('?') != std::string::npos) {
    throw std::invalid_argument(R"(leave the query out, and write match = { query = { name = "value" } })");
  }
  for (const auto part : split(pattern.path, '/')) {
    if (!pattern.segments.empty() && pattern.segments.back().kind == Kind::rest) {
      throw std::invalid_argument("** stands for the rest of the path, so it must come last");
    }
    pattern.segments.push_back(parse_segment(part));
  }
  if (pattern.segments.size() > most_segments) {
    throw std::invalid_argument(fmt::format("a path has at most {} segments", most_segments));
  }
  const bool takes_rest = !pattern.segments.empty() && pattern.segments.back().kind == Kind::rest;
  if (std::ranges::count_if(pattern.segments, spans_segments) + (takes_rest ? 1 : 0) > 1)
    throw std::invalid_argument("only one part of a path can take several segments, as {name+} and ** do");
  auto names = pattern.parameters();
  std::ranges::sort(names);
  if (std::ranges::adjacent_find(names) != names.end()) {
    throw std::invalid_argument("give each path parameter a name of its own");
  }
  return pattern;
}

std::vector<std::string> RoutePattern::parameters() const {
  std::vector<std::string> names;
  for (const auto& segment : segments) {
    if (segment.kind == Kind::parameter) names.push_back(segment.text);
  }
  return names;
}

std::vector<std::string> RoutePattern::aligned(std::vector<std::string> path_segments) const {
  const auto wide = std::ranges::find_if(segments, spans_segments);
  if (wide == segments.end() || path_segments.size() <= segments.size()) return path_segments;
  const auto first = path_segments.begin() + (wide - segments.begin());
  const auto end = first + (std::ssize(path_segments) - std::ssize(segments) + 1);
  *first = fmt::to_string(fmt::join(first, end, "/"));
  path_segments.erase(first + 1, end);
  return path_segments;
}

std::string RoutePattern::value_of(std::string_view name,
                                   const std::vector<std::string>& path_segments) const {
  for (std::size_t i = 0; i < std::min(segments.size(), path_segments.size()); ++i) {
    if (segments[i].kind != Kind::parameter || segments[i].text != name) continue;
    const std::string part =
        path_segments.size() == segments.size() ? path_segments[i] : aligned(path_segments)[i];
    return std::string(segments[i].frame.value_in(part).value_or(""));
  }
  return "";
}

std::string RoutePattern::shape() const {
  std::string shape = method + " ";
  for (const auto& [kind, text, frame] : segments) {
    shape += kind == Kind::literal ? "/=" + text
             : kind == Kind::parameter
                 ? "/" + frame.before + (frame.spans_segments ? "{+}" : "{}") + frame.after
                 : "/**";
  }
  return shape;
}

}  // namespace brownout
