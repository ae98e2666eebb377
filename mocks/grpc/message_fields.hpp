#pragma once

#include <string_view>

#include <boost/json/value.hpp>

// In the JSON of a protobuf message, a field has two names, order_id and orderId, and a number of 64 bits is
// a string. A scenario may write each either way. A list stands for the messages of a stream.
namespace brownout {

/// In a stream, a path that does not begin with a message's number is of the first.
const boost::json::value* find_in_message(const boost::json::value& message, std::string_view path);
/// In a stream, one message that fits is enough.
bool message_has(const boost::json::value& message, const boost::json::value& part);

/// "json.orderId" as "json.order_id".
std::string with_proto_names(std::string_view path);

}  // namespace brownout
