#include "mocks/grpc/bodies.hpp"

#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "core/base/text.hpp"
#include "core/identity/decompress.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/limits.hpp"

namespace brownout {

std::vector<std::string> messages_in(std::string_view body) {
  std::vector<std::string> messages;
  std::size_t room = limits::body_in_memory;
  for (auto size = whole_frame_size(body); size > 0; size = whole_frame_size(body)) {
    const auto bytes = body.substr(grpc_prefix_bytes, size - grpc_prefix_bytes);
    auto message = body.front() == 0 ? std::optional<std::string>(bytes) : decompressed(bytes, room);
    if (!message && messages.empty())
      throw std::invalid_argument(
          fmt::format("its message is neither gzip nor deflate, or unpacks to over {} MiB",
                      limits::body_in_memory >> 20));
    // An empty message takes room too, as JSON.
    constexpr std::size_t overhead = 64;
    if (!message || (!messages.empty() && message->size() + overhead > room)) break;
    room -= std::min(room, message->size() + overhead);
    messages.push_back(std::move(*message));
    body.remove_prefix(size);
  }
  return messages;
}

std::string body_as_json(std::string_view body, const MessageType* type, bool is_stream) {
  std::vector<std::string> all;
  for (const auto& message : messages_in(body)) {
    auto json = type ? type->to_json(message) : numbered_fields_json(message);
    if (!json) throw std::invalid_argument("its message is no " + (type ? type->name() : "protobuf"));
    all.push_back(std::move(*json));
  }
  if (is_stream || all.size() > 1) return fmt::format("[{}]", fmt::join(all, ","));
  return all.empty() ? "" : std::move(all.front());
}

std::vector<std::string> json_messages_of(const Reply& reply, const GrpcMethod& method) {
  std::vector<std::string> messages;
  if (reply.streamed) {
    constexpr std::string_view data = "data: ";
    bool continues = false;
    for (const auto line : lines_of(reply.body)) {
      if (line.starts_with(data))
        (continues ? messages.back() : messages.emplace_back()).append(line.substr(data.size()));
      continues = line.starts_with(data);
    }
    return messages;
  }
  const auto list = trimmed(reply.body).starts_with('[') ? parse_json(reply.body) : std::nullopt;
  if (list && method.gives_stream) {
    std::ranges::transform(list->get_array(), std::back_inserter(messages), as_json);
  } else if (const auto field = list ? method.reply.first_list() : "";
             !field.empty() && !method.reply.name().starts_with("google.protobuf.")) {
    // As from a route that `lists`.
    messages.push_back(fmt::format(R"({{"{}":{}}})", field, reply.body));
  } else {
    messages.push_back(reply.body);
  }
  return messages;
}

std::string encoded_body(const Reply& reply, const GrpcMethod* method) {
  if (!method && !parse_json(reply.body)) throw std::invalid_argument("it is no JSON");
  if (!method) return grpc_frame("");
  std::string body;
  for (const auto& json : json_messages_of(reply, *method))
    body += grpc_frame(method->reply.from_json(json, MessageType::UnknownFields::ignore));
  return body;
}

Continuation message_by_message(std::function<std::string(std::string_view)> answer) {
  return [answer = std::move(answer), frame = std::string(),
          size = std::uint64_t{0}](std::string_view piece) mutable {
    std::string replies;
    while (!piece.empty()) {
      const auto wanted = size < grpc_prefix_bytes ? grpc_prefix_bytes : declared_frame_size(frame);
      const auto part = piece.substr(0, wanted - size);
      piece.remove_prefix(part.size());
      size += part.size();
      frame += part.substr(0, limits::body_in_memory - frame.size());
      if (size < grpc_prefix_bytes || size < declared_frame_size(frame)) continue;
      replies += answer(std::exchange(frame, {}));
      size = 0;
    }
    return replies;
  };
}

}  // namespace brownout
