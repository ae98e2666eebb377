#include "core/secrets/decoded_text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

namespace brownout {
namespace {

struct Unescaped {
  std::string bytes;
  std::size_t length = 1;  ///< of the escape
};

std::optional<int> hexadecimal(std::string_view text, std::size_t digits) {
  unsigned number = 0;
  text = text.substr(0, digits);
  const char* end = std::from_chars(text.begin(), text.end(), number, 16).ptr;
  return text.size() == digits && end == text.end() ? std::optional(static_cast<int>(number)) : std::nullopt;
}

Unescaped first_unescaped(std::string_view text) {
  static constexpr auto spellings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\\n", "\n"},
                                                                    {"\\r", "\r"},
                                                                    {"\\t", "\t"},
                                                                    {"\\\"", "\""},
                                                                    {"\\\\", "\\"},
                                                                    {"\\/", "/"},
                                                                    {"\\'", "'"},
                                                                    {"'\\''", "'"},
                                                                    {"&amp;", "&"},
                                                                    {"&lt;", "<"},
                                                                    {"&gt;", ">"},
                                                                    {"&quot;", "\""},
                                                                    {"&apos;", "'"}});
  if (const auto byte = text.starts_with('%') ? hexadecimal(text.substr(1), 2) : std::nullopt)
    return {std::string(1, static_cast<char>(*byte)), 3};
  if (const auto code = text.starts_with("\\u") ? hexadecimal(text.substr(2), 4) : std::nullopt) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    return {std::string(bytes.begin(), bytes.begin() + utf8proc_encode_char(*code, bytes.data())), 6};
  }
  for (const auto& [escaped, plain] : spellings) {
    if (text.front() == escaped.front() && text.starts_with(escaped))
      return {std::string(plain), escaped.size()};
  }
  return {std::string(1, text.front())};
}

}  // namespace

DecodedText decode_escapes(std::string_view text) {
  DecodedText decoded;
  for (std::size_t at = 0; at < text.size();) {
    const auto [bytes, length] = first_unescaped(text.substr(at));
    decoded.text += bytes == "+" ? " " : bytes;
    decoded.origins.resize(decoded.text.size(), at);
    at += length;
  }
  decoded.origins.push_back(text.size());
  return decoded;
}

}  // namespace brownout
