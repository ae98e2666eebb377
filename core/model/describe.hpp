#pragma once

#include <string>

#include "core/model/history.hpp"

// An exchange in a few words, for messages and reports.
namespace brownout {

/// The name under which a failure is known: its route, or its upstream if no route matched.
inline const std::string& route_of(const Exchange& exchange) {
  return exchange.route.empty() ? exchange.upstream : exchange.route;
}

/// "POST /bookings on flights", or where its host was intercepted, "POST api.shop.test/orders".
std::string describe(const Exchange& exchange);

/// The same without ids and numbers, so that it is equal for like requests: "GET /orders/*/items".
std::string kind_of_request(const Exchange& exchange);

/// "GET /item?page=2", or with its upstream in the place of a host, "GET shop/item?page=2".
std::string request_of(const Exchange& exchange, bool with_upstream = false);

/// What the client met, in a word or two: "503", "reset", "200 truncate".
std::string answer_of(const Exchange& exchange);

/// "503", or in gRPC "UNAVAILABLE".
std::string status_of(const Exchange& exchange);

/// "Shop/Charge"
std::string grpc_method_of(const Exchange& exchange);

}  // namespace brownout
