#pragma once

#include <string_view>
#include <vector>

namespace brownout {

/// One part of a multipart body. Its texts lie in that body.
struct Part {
  std::string_view name;
  std::string_view head;
  std::string_view content;

  bool is_file() const { return head.find("filename") != std::string_view::npos; }
};

/// None unless the body is multipart. One that is cut short gives what there is of it.
std::vector<Part> parts_of(std::string_view body, std::string_view content_type);

}  // namespace brownout
