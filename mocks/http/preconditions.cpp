#include "mocks/http/preconditions.hpp"

#include <algorithm>

#include "mocks/http/date.hpp"
#include "mocks/http/headers.hpp"

namespace brownout {
namespace {

enum class Comparison { strong, weak };

/// S3 also takes a tag without its quotes.
std::string_view opaque_tag(std::string_view tag) {
  tag = trimmed(tag);
  if (tag.starts_with("W/")) tag.remove_prefix(2);
  return tag.size() >= 2 && tag.starts_with('"') ? tag.substr(1, tag.size() - 2) : tag;
}

bool lists_current_tag(std::string_view tags, const Pairs& current, Comparison comparison) {
  const auto own = find_header(current, "ETag").value_or("");
  return std::ranges::any_of(split(tags, ','), [&](std::string_view tag) {
    const bool is_weak = trimmed(tag).starts_with("W/") || own.starts_with("W/");
    return trimmed(tag) == "*" ||
           (opaque_tag(tag) == opaque_tag(own) && (!is_weak || comparison == Comparison::weak));
  });
}

/// Nothing unless both dates are there and can be read.
std::optional<bool> is_modified_since(std::optional<std::string_view> date, const Pairs& current) {
  const auto since = date ? parse_http_date(std::string(*date)) : std::nullopt;
  const auto modified = parse_http_date(std::string(find_header(current, "Last-Modified").value_or("")));
  return since && modified ? std::optional(*modified > *since) : std::nullopt;
}

std::optional<std::string_view> condition_in(const Pairs& request, std::string_view prefix,
                                             std::string_view name) {
  return find_header(request, std::string(prefix).append(name));
}

}  // namespace

bool has_changed_for(const Pairs& request, const Pairs& current, std::string_view prefix) {
  if (const auto tags = condition_in(request, prefix, "If-Match"))
    return !lists_current_tag(*tags, current, Comparison::strong);
  return is_modified_since(condition_in(request, prefix, "If-Unmodified-Since"), current) == true;
}

bool is_unchanged_for(const Pairs& request, const Pairs& current, std::string_view prefix) {
  if (const auto tags = condition_in(request, prefix, "If-None-Match"))
    return lists_current_tag(*tags, current, Comparison::weak);
  return is_modified_since(condition_in(request, prefix, "If-Modified-Since"), current) == false;
}

}  // namespace brownout
