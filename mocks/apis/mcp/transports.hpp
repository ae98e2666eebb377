#pragma once

#include "mocks/apis/api.hpp"

// The ways in which a message of MCP may come within another request.
namespace brownout {

/// Answers when all of its messages are answered.
std::unique_ptr<Carrier> mcp_batch(const ApiRequest& request, const Carrier::Setup& setup);

/// The transport of 2024-11-05: a GET opens a stream, whose first event says where to POST.
bool opens_event_stream(const ParsedRequest& parsed);
std::unique_ptr<Carrier> mcp_event_stream(const ApiRequest& request, const Carrier::Setup& setup);
/// What takes such a POST, and is empty if its stream has ended. Nothing for any other request.
std::optional<std::function<void(const std::string&)>> event_stream_of(const ApiRequest& request);

}  // namespace brownout
