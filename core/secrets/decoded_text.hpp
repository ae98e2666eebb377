#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace brownout {

/// Text with the escapes of URLs, JSON, XML and the shell undone, so that a value is found however a client
/// chose to encode it. A space and a plus are taken for one another.
struct DecodedText {
  std::string text;
  /// Where each of its bytes began in the original, and at last where that ends.
  std::vector<std::size_t> origins;
};

DecodedText decode_escapes(std::string_view text);

/// Whether decoding could change it.
inline bool may_have_escapes(std::string_view text) {
  return text.find_first_of("%\\&+") != std::string_view::npos;
}

}  // namespace brownout
