#include "mocks/http/server/event_quota.hpp"

#include "mocks/http/aws_events.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/http/grpc_frames.hpp"

namespace brownout {

EventQuota::EventQuota(std::size_t events, const Reply& reply)
    : left_(events),
      is_grpc_(is_grpc(reply.headers)),
      is_of_aws_(find_header(reply.headers, "Content-Type") == aws_events_type),
      line_ends_of_event_(find_header(reply.headers, "Content-Type") == json_lines_type ? 1 : 2) {
  if (reply.status == switching_protocols) frames_.emplace();
}

std::string_view EventQuota::admit(std::string_view piece) {
  if (frames_) {
    std::string_view rest = piece;
    while (left_ > 0 && frames_->next(rest)) left_ -= frames_->is_control() ? 0 : 1;
    return piece.substr(0, piece.size() - rest.size());
  }
  std::size_t size = 0;
  for (; size < piece.size() && left_ > 0; ++size) {
    if (is_grpc_ || is_of_aws_ ? ends_message(piece[size]) : ends_event(piece[size])) --left_;
  }
  return piece.substr(0, size);
}

bool EventQuota::ends_event(char byte) {
  if (byte == '\r') return false;
  line_ends_ = byte == '\n' ? line_ends_ + 1 : 0;
  return line_ends_ == line_ends_of_event_;
}

bool EventQuota::ends_message(char byte) {
  if (++message_bytes_ <= grpc_prefix_bytes) prefix_ += byte;
  if (message_bytes_ < grpc_prefix_bytes ||
      message_bytes_ < (is_grpc_ ? declared_frame_size(prefix_) : declared_event_size(prefix_)))
    return false;
  prefix_.clear();
  message_bytes_ = 0;
  return true;
}

}  // namespace brownout
