#pragma once

#include <string>
#include <utility>

#include <brownout/resilience/error.hpp>

namespace brownout::resilience::detail {

/// An error after which a write has certainly not been applied.
inline Error without_effect(ErrorKind kind, std::string type, std::string message) {
  return {.kind = kind, .type = std::move(type), .message = std::move(message), .maybe_applied = false};
}

}  // namespace brownout::resilience::detail
