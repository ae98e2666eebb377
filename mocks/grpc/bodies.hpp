#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mocks/grpc/schema.hpp"
#include "mocks/http/delivery.hpp"

// The bodies of gRPC's requests and replies, as JSON and on the wire. These throw std::invalid_argument with
// the cause.
namespace brownout {

/// The whole messages of a body, unpacked, up to limits::body_in_memory.
std::vector<std::string> messages_in(std::string_view body);

/// One message, or a list for a stream. Without a type, the fields go by their numbers.
std::string body_as_json(std::string_view body, const MessageType* type, bool is_stream);

/// The JSON of each message of a reply: its events, the items of its list, or else its body.
std::vector<std::string> json_messages_of(const Reply& reply, const GrpcMethod& method);

/// Without a method every message is an empty one, which is of any type.
std::string encoded_body(const Reply& reply, const GrpcMethod* method);

/// Answers each whole message of a request as it comes. Both are with their prefix.
Continuation message_by_message(std::function<std::string(std::string_view)> answer);

}  // namespace brownout
