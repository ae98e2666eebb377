#pragma once

#include <string_view>

// What HTTP says of statuses and methods, for the upstreams and the checks alike.
namespace brownout {

/// A 4xx that no retry can cure, unless the reply itself says otherwise.
constexpr bool is_permanent(int status) {
  return status >= 400 && status < 500 && status != 408 && status != 409 && status != 421 && status != 425 &&
         status != 429;
}
constexpr bool is_not_found(int status) { return status == 404 || status == 410; }

constexpr bool allows_body(int status) {
  return status >= 200 && status != 204 && status != 205 && status != 304;
}
constexpr bool is_write(std::string_view method) {
  return method != "GET" && method != "HEAD" && method != "OPTIONS" && method != "TRACE";
}

}  // namespace brownout
