#pragma once

#include <chrono>
#include <concepts>

#include <brownout/resilience.hpp>

/// Says where a result is wrong, and makes the program fail.
#define EXPECT(...) release::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace release {

namespace rs = brownout::resilience;
using namespace std::chrono_literals;

void expect(bool holds, const char* claim, const char* file, int line);

/// Compiles only if `value` has exactly the type that is named.
template <class T>
bool is(const std::same_as<T> auto& value, const T& expected) {
  return value == expected;
}

template <class Exception, class Callable>
bool throws(const Callable& callable) {
  try {
    callable();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

void use_flows();
void use_asio();

}  // namespace release
