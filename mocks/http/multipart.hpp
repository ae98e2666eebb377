#pragma once

#include <string_view>
#include <vector>

#include "mocks/http/message.hpp"

namespace brownout {

/// One part of a multipart body. Its texts lie in that body.
struct Part {
  std::string_view name;
  std::string_view head;
  std::string_view content;

  bool is_file() const { return head.find("filename") != std::string_view::npos; }
};

/// None unless the request's body is multipart. One that is cut short gives what there is of it.
std::vector<Part> parts_of(const Request& request);

}  // namespace brownout
