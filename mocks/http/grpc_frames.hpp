#pragma once

#include <string>
#include <string_view>

#include "mocks/http/message.hpp"

// How gRPC puts messages into a body: a flag byte, four bytes of length, and the bytes.
namespace brownout {

inline constexpr std::string_view grpc_content_type = "application/grpc";
inline constexpr std::size_t grpc_prefix_bytes = 5;

/// By its Content-Type. gRPC-Web is another protocol.
bool is_grpc(const Pairs& headers);
inline bool is_grpc(const Head& head) { return head.stream != 0 && is_grpc(head.headers); }

/// Of the first message with its prefix, which `body` must hold.
std::uint64_t declared_frame_size(std::string_view body);
/// The same if all of that message is there, and otherwise 0.
std::size_t whole_frame_size(std::string_view body);
std::string grpc_frame(std::string_view message);

}  // namespace brownout
