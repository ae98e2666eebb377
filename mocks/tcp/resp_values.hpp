#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "core/base/strings.hpp"

// The framing of Redis's protocol, in versions 2 and 3. The hiredis of Debian 12 knows only version 2, and
// holds each value whole.
namespace brownout {

/// Cuts a stream into its values, and keeps the beginnings of the first strings of each, and of its last.
class RespValues {
 public:
  /// Takes bytes until a value is whole, or they run out.
  bool next(std::string_view& bytes) {
    if (missing_ == 0) words_.clear();
    while (!bytes.empty() && !is_lost_) {
      const bool ends_element = string_left_ > 0 ? read_string(bytes) : read_line(bytes);
      if (ends_element && --missing_ == 0) return true;
    }
    return false;
  }

  const std::vector<std::string>& words() const { return words_; }
  char type() const { return type_; }
  bool is_null() const { return is_null_; }
  /// The number, the status or the count with which it begins.
  const std::string& first_line() const { return first_line_; }
  bool is_lost() const { return is_lost_; }

 private:
  static constexpr std::size_t most_words = 16;
  static constexpr std::size_t kept_bytes = 512;

  bool read_string(std::string_view& bytes) {
    const auto piece = bytes.substr(0, string_left_);
    // The last two bytes are the end of its line.
    line_ += piece.substr(0, std::min(kept_bytes - line_.size(), std::max<std::size_t>(string_left_, 2) - 2));
    bytes.remove_prefix(piece.size());
    string_left_ -= piece.size();
    if (string_left_ > 0) return false;
    keep(std::exchange(line_, {}));
    return true;
  }

  void keep(std::string word) {
    (words_.size() < most_words ? words_.emplace_back() : words_.back()) = std::move(word);
  }

  bool read_line(std::string_view& bytes) {
    const auto end = bytes.find('\n');
    line_ += bytes.substr(0, std::min(end, kept_bytes - line_.size()));
    bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + 1);
    if (end == std::string_view::npos) return false;
    const std::string line = std::exchange(line_, {}) + ' ';
    const auto is_among = [type = line[0]](std::string_view types) {
      return types.find(type) != std::string_view::npos;
    };
    std::int32_t count = 0;
    std::from_chars(line.data() + 1, line.data() + line.size(), count);
    if (missing_ == 0) {
      missing_ = 1;
      type_ = line[0];
      first_line_ = trimmed(line.substr(1));
      is_null_ = type_ == '_' || (is_among("$*") && count < 0);
    }
    is_lost_ = !is_among("+-:_,#($!=*~>%");
    if (is_among("+-:,#(")) keep(std::string(trimmed(line.substr(1))));
    if (is_among("*~>%") && count > 0) missing_ += std::int64_t{count} * (line[0] == '%' ? 2 : 1);
    if (is_among("$!=") && count >= 0) string_left_ = static_cast<std::size_t>(count) + 2;
    return string_left_ == 0 && !is_lost_;
  }

  std::vector<std::string> words_;
  std::string line_;
  std::string first_line_;
  std::int64_t missing_ = 0;  ///< elements, at any depth
  std::size_t string_left_ = 0;
  char type_ = 0;
  bool is_null_ = false;
  bool is_lost_ = false;
};

}  // namespace brownout
