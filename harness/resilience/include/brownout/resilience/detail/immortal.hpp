#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace brownout::resilience::detail {

/// One T for the process, made on first use and never destroyed, so that other globals may use it in their
/// constructors and destructors.
template <class T>
T& immortal() {
  alignas(T) static std::array<std::byte, sizeof(T)> storage;
  static T& value = *::new (storage.data()) T();
  return value;
}

}  // namespace brownout::resilience::detail
