#pragma once

#include <string>
#include <vector>

namespace brownout {

/// As a runtime tells it, whether it is the user's code or a library's.
struct Frame {
  std::string file;  ///< the JVM gives only a name, and Go the path that it had when it was built
  int line = 0;
  std::string function;  ///< in Go and the JVM, after its package

  bool operator==(const Frame&) const = default;
};

/// What made a request, innermost first.
using Stack = std::vector<Frame>;

}  // namespace brownout
