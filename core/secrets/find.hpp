#pragma once

#include <string_view>
#include <vector>

namespace brownout {

/// A credential that some text gives away by itself.
struct FoundSecret {
  std::string_view value;  ///< within that text
  /// It could as well be a word of a message, as in `password=required`, so it is hidden only where it
  /// stands.
  bool only_here = false;
};

/// In their order and without overlap: what follows a credential's name in a header, a query, JSON, XML or a
/// connection string; the password of a URL; private keys; and tokens of well-known shapes.
std::vector<FoundSecret> find_secrets(std::string_view text);

}  // namespace brownout
