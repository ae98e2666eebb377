#pragma once

#include <algorithm>
#include <array>
#include <string_view>

// What HTTP says of statuses and methods, for the upstreams and the checks alike.
namespace brownout {

inline constexpr int switching_protocols = 101;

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
  constexpr std::array<std::string_view, 8> safe{"GET",      "HEAD",   "OPTIONS", "TRACE",
                                                 "PROPFIND", "REPORT", "SEARCH",  "QUERY"};
  return std::ranges::find(safe, method) == safe.end();
}
/// A write that is not registered as idempotent, so that each repeat may add to it.
constexpr bool is_cumulative(std::string_view method) {
  constexpr std::array<std::string_view, 9> idempotent{"PUT",  "DELETE",    "UNLOCK",   "MKCOL", "COPY",
                                                       "MOVE", "PROPPATCH", "CHECKOUT", "MERGE"};
  return is_write(method) && std::ranges::find(idempotent, method) == idempotent.end();
}
constexpr bool is_removal(std::string_view method) { return method == "DELETE" || method == "UNLOCK"; }

}  // namespace brownout
