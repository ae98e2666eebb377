#include "core/identity/multipart.hpp"

#include <algorithm>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

/// Takes what comes before `mark`, and the mark, from the front of `text`.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const auto before = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(before.size() + mark.size(), text.size()));
  return before;
}

std::string_view name_in(std::string_view head) {
  take_until(head, " name=");
  return head.starts_with('"') ? head.substr(1, head.find('"', 1) - 1)
                               : head.substr(0, head.find_first_of(";\r"));
}

}  // namespace

std::vector<Part> parts_of(std::string_view body, std::string_view content_type) {
  constexpr std::size_t longest_boundary = 72;
  constexpr std::size_t most_parts = 10'000;
  std::string_view rest = body;
  if (!rest.starts_with("--") || !lower(content_type).starts_with("multipart/")) {
    return {};
  }
  const std::string boundary = "\r\n" + std::string(take_until(rest, "\r\n").substr(0, longest_boundary));
  std::vector<Part> parts;
  while (!rest.empty() && !rest.starts_with("--")) {
    auto content = parts.size() < most_parts ? take_until(rest, boundary) : std::exchange(rest, {});
    const auto head = take_until(content, "\r\n\r\n");
    parts.push_back({name_in(head), head, content});
  }
  return parts;
}

}  // namespace brownout
