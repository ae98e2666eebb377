#include "mocks/websocket/frames.hpp"

#include <algorithm>
#include <array>

#include <openssl/sha.h>

#include "core/base/strings.hpp"
#include "mocks/http/base64.hpp"

namespace brownout {
namespace {

constexpr unsigned top_bit = 0x80;
constexpr unsigned longest_short_payload = 125;
constexpr unsigned length_in_two_bytes = 126;
constexpr unsigned length_in_eight_bytes = 127;
constexpr std::size_t mask_bytes = 4;

}  // namespace

bool asks_for_websocket(const Head& request) {
  return request.method == "GET" && request.stream == 0 &&
         lists_word(request.headers, "Upgrade", "websocket");
}

Reply websocket_handshake(const Head& request) {
  const std::string key = std::string(find_header(request.headers, "Sec-WebSocket-Key").value_or("")) +
                          "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> hash{};
  SHA1(reinterpret_cast<const unsigned char*>(key.data()), key.size(), hash.data());
  Reply reply{.status = switching_protocols,
              .headers = {{"Upgrade", "websocket"},
                          {"Connection", "Upgrade"},
                          {"Sec-WebSocket-Accept", to_base64(std::string(hash.begin(), hash.end()))}},
              .streamed = true};
  if (const auto offered = find_header(request.headers, "Sec-WebSocket-Protocol"))
    reply.headers.emplace_back("Sec-WebSocket-Protocol", trimmed(offered->substr(0, offered->find(','))));
  return reply;
}

std::string websocket_frame(Opcode opcode, std::string_view payload) {
  std::string frame(1, static_cast<char>(top_bit | static_cast<unsigned>(opcode)));
  const bool is_short = payload.size() <= longest_short_payload;
  const bool fits_two_bytes = payload.size() <= 0xFFFF;
  frame += static_cast<char>(is_short         ? payload.size()
                             : fits_two_bytes ? length_in_two_bytes
                                              : length_in_eight_bytes);
  if (!is_short) frame += in_network_order(payload.size(), fits_two_bytes ? 2 : 8);
  return frame.append(payload);
}

std::string close_frame(CloseCode code) {
  return websocket_frame(Opcode::close, in_network_order(static_cast<unsigned>(code), 2));
}

std::size_t FrameReader::size_of_head() const {
  if (head_.size() < 2) return 2;
  const unsigned length = byte_of_head(1) & ~top_bit;
  return 2 +
         (length == length_in_two_bytes     ? 2
          : length == length_in_eight_bytes ? 8
                                            : 0) +
         ((byte_of_head(1) & top_bit) != 0 ? mask_bytes : 0);
}

bool FrameReader::read_head(std::string_view& bytes) {
  for (; head_.size() < size_of_head(); bytes.remove_prefix(1)) {
    if (bytes.empty()) return false;
    head_ += bytes.front();
  }
  length_ = byte_of_head(1) & ~top_bit;
  const std::size_t length_end = head_.size() - ((byte_of_head(1) & top_bit) != 0 ? mask_bytes : 0);
  for (std::size_t place = 2; place < length_end; ++place)
    length_ = (place == 2 ? 0 : length_ << 8U) | byte_of_head(place);
  const Opcode opcode = frame_opcode();
  is_broken_ =
      is_control() ? opcode > Opcode::pong || length_ > longest_short_payload : opcode > Opcode::binary;
  if (is_control()) control_.clear();
  if (!is_control() && opcode != Opcode::continuation) {
    message_.clear();
    message_opcode_ = opcode;
  }
  read_ = 0;
  return has_head_ = !is_broken_;
}

void FrameReader::read_payload(std::string_view& bytes) {
  const auto piece = bytes.substr(0, length_ - read_);
  const bool is_masked = (byte_of_head(1) & top_bit) != 0;
  std::string& kept = is_control() ? control_ : message_;
  const std::size_t room = is_control() ? piece.size() : most_kept_ - kept.size();
  for (std::size_t place = 0; place < std::min(room, piece.size()); ++place) {
    const unsigned mask =
        is_masked ? byte_of_head(head_.size() - mask_bytes + (read_ + place) % mask_bytes) : 0;
    kept += static_cast<char>(static_cast<unsigned char>(piece[place]) ^ mask);
  }
  read_ += piece.size();
  bytes.remove_prefix(piece.size());
}

bool FrameReader::next(std::string_view& bytes) {
  while (!bytes.empty() && !is_broken_) {
    if (has_head_ && read_ == length_) {
      has_head_ = false;
      head_.clear();
    }
    if (!has_head_ && !read_head(bytes)) break;
    read_payload(bytes);
    if (read_ == length_ && (byte_of_head(0) & top_bit) != 0) return true;
  }
  bytes = {};
  return false;
}

WebSocketMessages::WebSocketMessages(std::string_view frames) {
  for (FrameReader reader(frames.size()); reader.next(frames);) {
    if (reader.opcode() == Opcode::text) texts.push_back(reader.payload());
    others += reader.opcode() == Opcode::binary ? 1 : 0;
  }
}

std::string WebSocketMessages::lines() const {
  std::string all;
  for (const std::string& text : texts) all.append(text).append("\n");
  return all;
}

}  // namespace brownout
