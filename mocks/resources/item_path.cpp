#include "mocks/resources/item_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace brownout {

ItemPath item_named_by(const ParsedRequest& parsed) {
  const RoutePattern& pattern = parsed.route()->pattern;
  const auto segments = pattern.aligned(parsed.segments());
  ItemPath item;
  std::string before;
  for (std::size_t i = 0; i < std::min(segments.size(), pattern.segments.size()); ++i) {
    const RoutePattern::Segment& segment = pattern.segments[i];
    if (segment.kind == RoutePattern::Kind::parameter)
      item = {before, std::string(segment.frame.value_in(segments[i]).value_or(""))};
    before.append("/").append(segments[i]);
  }
  if (const auto& resource = parsed.route()->resource; resource && !resource->collection.empty())
    item.collection = parsed.name_from(resource->collection);
  return item;
}

std::string collection_named_by(const ParsedRequest& parsed) {
  if (parsed.segments().empty()) return "";
  return std::string(without_format(fmt::format("/{}", fmt::join(parsed.segments(), "/"))));
}

std::string_view without_format(std::string_view path) {
  for (const std::string_view format : {".json", ".xml", ".csv"}) {
    if (path.ends_with(format)) return path.substr(0, path.size() - format.size());
  }
  return path;
}

}  // namespace brownout
