#include "mocks/http/v1/http1_responder.hpp"

#include <fmt/format.h>

#include "mocks/http/date.hpp"

namespace brownout {

void Http1Responder::respond_to(const Head& request) {
  answers_head_ = request.method == "HEAD";
  keep_alive_ = request.keep_alive;
  knows_chunks_ = request.knows_chunks;
  chunked_ = false;
}

std::size_t Http1Responder::set_head(const Reply& reply, std::optional<std::uint64_t> length) {
  append_all(framed_,
             {"HTTP/1.1 ", fmt::format_int(reply.status).c_str(), " ", reason_phrase(reply.status), "\r\n"});
  if (!find_header(reply.headers, "Date"))
    append_all(framed_, {"Date: ", date_header(calendar_.calendar()), "\r\n"});
  append_headers(framed_, reply.headers);
  // Unlike the other replies without a body, a 205 has to say so.
  if (reply.status == 205) framed_ += "Content-Length: 0\r\n";
  if (allows_body(reply.status) && !(answers_head_ && find_header(reply.headers, "Content-Length"))) {
    if (length) {
      append_all(framed_, {"Content-Length: ", fmt::format_int(*length).c_str(), "\r\n"});
    } else if (knows_chunks_) {
      framed_ += "Transfer-Encoding: chunked\r\n";
      chunked_ = !answers_head_;
    } else {
      keep_alive_ = false;
    }
  }
  if (find_header(reply.headers, "Connection")) {
    keep_alive_ = keep_alive_ && !lists_word(reply.headers, "Connection", "close");
  } else if (!keep_alive_ || !knows_chunks_) {
    framed_ += keep_alive_ ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
  }
  // What follows is no HTTP.
  if (reply.status < 200) keep_alive_ = false;
  framed_ += "\r\n";
  return framed_.size();
}

void Http1Responder::send_data(std::string_view piece) {
  if (chunked_) framed_ += fmt::format("{:x}\r\n", piece.size());
  framed_ += piece;
  if (chunked_) framed_ += "\r\n";
  released_ = framed_.size();
}

void Http1Responder::send_end(const Pairs& trailers) {
  if (!chunked_) return;
  framed_ += "0\r\n";
  append_headers(framed_, trailers);
  framed_ += "\r\n";
  released_ = framed_.size();
}

void Http1Responder::flush() {
  // A connection may stay open for long after its reply, among thousands.
  constexpr std::size_t room_to_keep = 512;
  if (released_ == 0) return;
  wire_.write(std::string_view(framed_).substr(0, released_));
  framed_.erase(0, std::exchange(released_, 0));
  if (framed_.capacity() > room_to_keep) framed_.shrink_to_fit();
}

}  // namespace brownout
