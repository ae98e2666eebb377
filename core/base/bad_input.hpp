#pragma once

#include <stdexcept>

namespace brownout {

/// Bad usage or input: exit 2. The message is whole lines that are ready for the terminal, or one sentence.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace brownout
