#pragma once

#include <map>
#include <string>

#include "harness/scenario/toml/table.hpp"
#include "mocks/spec.hpp"

// An upstream's `proto`, and the routes that its methods make.
namespace brownout {

/// The keys `proto` and `proto_path`.
void read_proto(Table& table, UpstreamSpec& upstream);

/// "Charge", or "Shop_Charge" if another service has that method too. By the methods' paths.
std::map<std::string_view, std::string> route_names_of_methods(const UpstreamSpec& upstream);

/// The method that a route's table asks for with `method` or `request`, if any.
const GrpcMethod* method_named_in(const Node& route, const UpstreamSpec& upstream);

/// Makes it the route of that method. With no table, the method's name says whether it has effects.
void make_route_of(const GrpcMethod& method, RouteSpec& route, bool has_table);
/// What a method answers if its route does not say.
Reply default_reply_of(const GrpcMethod& method);

/// The key `method`, which `method_named_in` has already gone by.
void check_method_key(Table& table, const RouteSpec& route, const UpstreamSpec& upstream);
/// These report what does not fit the messages of a method.
void check_reply_fits(Table& table, const ReplySpec& spec, const GrpcMethod& method);
void check_request_fields(Table& table, const RouteSpec& route);

/// Of a method that honours keys, unless its route says where they are.
void guess_key_of(RouteSpec& route);

}  // namespace brownout
