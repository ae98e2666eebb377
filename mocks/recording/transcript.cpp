#include "mocks/recording/transcript.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "core/secrets/secrets.hpp"
#include "mocks/grpc/bodies.hpp"
#include "mocks/http/aws_events.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/limits.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

std::string message_text(std::string_view frame, const GrpcMethod* method) {
  const auto by_size = fmt::format("(a message of {})", counted(frame.size() - grpc_prefix_bytes, "byte"));
  try {
    // Without names, nothing tells which field is a credential.
    return method ? body_as_json(frame, &method->reply, false) : by_size;
  } catch (const std::invalid_argument&) {
    return by_size + ", which cannot be read";
  }
}

/// One on each line.
std::string messages_text(const SentReply& sent, const GrpcMethod* method) {
  std::string text;
  std::string_view rest = sent.kept;
  while (const std::size_t size = text.size() > limits::recorded_field_bytes ? 0 : whole_frame_size(rest)) {
    text.append(text.empty() ? "" : "\n").append(message_text(rest.substr(0, size), method));
    rest.remove_prefix(size);
  }
  const std::uint64_t left = rest.size() + sent.bytes - sent.kept.size();
  return left == 0 ? text
                   : fmt::format("{}{}({} more)", text, text.empty() ? "" : "\n", counted(left, "byte"));
}

}  // namespace

std::string transcribe(std::string_view first_line, const Pairs& headers, std::string_view body) {
  constexpr std::size_t usual_head = 120;
  std::string text;
  text.reserve(usual_head + std::min(body.size(), limits::recorded_field_bytes));
  append_all(text, {first_line, "\n"});
  for (const auto& [name, value] : headers) {
    append_all(text, {name, ": ", is_credential_name(name) ? redacted : value, "\n"});
  }
  if (text.size() > limits::recorded_field_bytes)
    text.replace(limits::recorded_field_bytes, std::string::npos, "...\n");
  if (!body.empty()) text.append("\n").append(body.substr(0, limits::recorded_field_bytes));
  if (body.size() > limits::recorded_field_bytes) text += "...";
  return text;
}

ReplyTranscript::ReplyTranscript(Delivery& delivery, const GrpcMethod* method)
    : method_(method), is_cut_(delivery.fails && (delivery.share || delivery.bytes || delivery.events)) {
  constexpr std::size_t room_for_messages = 16 << 10;
  if (delivery.reply) {
    status_ = delivery.reply->status;
    headers_ = delivery.reply->headers;
  }
  // One byte more shows that there was more.
  sent_->most_kept = method ? room_for_messages : limits::recorded_field_bytes + 1;
  delivery.sent = sent_;
}

std::string ReplyTranscript::body() const {
  if (is_grpc(headers_)) return messages_text(*sent_, method_);
  if (status_ == switching_protocols) return WebSocketMessages(sent_->kept).lines();
  if (find_header(headers_, "Content-Type") == aws_events_type) return aws_event_lines(sent_->kept);
  const auto encoding = find_header(headers_, "Content-Encoding").value_or("identity");
  if (encoding == "identity" || valid_utf8(sent_->kept) == sent_->kept) return sent_->kept;
  return fmt::format("({} in {})", counted(sent_->bytes, "byte"), clip(encoding, 20));
}

std::string ReplyTranscript::mark(Ending ending) const {
  // It is for its client to end.
  if (status_ == switching_protocols && !is_cut_ && ending != Ending::dropped) return "";
  if (sent_->has_ended && !is_cut_ && ending == Ending::replied) return "";
  constexpr std::array<std::string_view, 4> what_followed{"nothing more came", "the rest was not sent",
                                                          "the client left", "the reply was broken off"};
  return fmt::format("\n[cut here, after {}: {}]", counted(sent_->bytes, "byte"),
                     name_in(what_followed, ending));
}

std::string ReplyTranscript::text(const Exchange& exchange, Ending ending) const {
  if (status_ == 0) return sent_->kept;
  if (exchange.status == 0) return "";
  const bool has_code = exchange.grpc && !exchange.grpc->code.empty() && is_grpc(headers_);
  return transcribe(has_code ? exchange.grpc->code : fmt::format("{} {}", status_, reason_phrase(status_)),
                    headers_, body()) +
         mark(ending);
}

}  // namespace brownout
