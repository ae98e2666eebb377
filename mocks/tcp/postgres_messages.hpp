#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "mocks/limits.hpp"

// The framing of PostgreSQL's frontend/backend protocol, version 3.
namespace brownout {

inline std::string postgres_message(char type, std::string_view body) {
  std::string message(1, type);
  for (const unsigned shift : {24U, 16U, 8U, 0U}) message += static_cast<char>((body.size() + 4) >> shift);
  return message.append(body);
}

inline std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) number = number << 8U | byte;
  return number;
}

/// The nth of the strings that end in a zero byte, from 0.
inline std::string_view c_string(std::string_view bytes, int nth) {
  for (; nth > 0 && !bytes.empty(); --nth)
    bytes.remove_prefix(std::min(bytes.find('\0'), bytes.size() - 1) + 1);
  return bytes.substr(0, bytes.find('\0'));
}

/// Cuts a stream into messages, and keeps only the beginning of a long one.
class PostgresMessages {
 public:
  /// Takes bytes until a message is whole, or they run out. A client's first messages have no type.
  bool next(std::string_view& bytes, bool typed) {
    if (std::exchange(is_whole_, false)) kept_.clear();
    head_ = typed ? 5 : 4;
    if (!fill(bytes, head_)) return false;
    const std::size_t body =
        std::max<std::uint32_t>(big_endian(std::string_view(kept_).substr(head_ - 4)), 4) - 4;
    const std::size_t wanted = std::min(body, limits::statement_bytes);
    if (!fill(bytes, head_ + wanted)) return false;
    const std::size_t passed = std::min(body - wanted - skipped_, bytes.size());
    bytes.remove_prefix(passed);
    is_whole_ = (skipped_ += passed) == body - wanted;
    if (is_whole_) skipped_ = 0;
    return is_whole_;
  }

  char type() const { return head_ == 5 ? kept_[0] : '\0'; }
  std::string_view body() const { return std::string_view(kept_).substr(head_); }
  /// All that is kept of this message has come, though not its end.
  bool is_within_long_message() const { return skipped_ > 0; }

 private:
  bool fill(std::string_view& bytes, std::size_t size) {
    const auto piece = bytes.substr(0, size - std::min(size, kept_.size()));
    kept_ += piece;
    bytes.remove_prefix(piece.size());
    return kept_.size() >= size;
  }

  std::string kept_;
  std::size_t head_ = 0;
  std::size_t skipped_ = 0;
  bool is_whole_ = false;
};

}  // namespace brownout
