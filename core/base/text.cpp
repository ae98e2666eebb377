#include "core/base/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "core/base/random.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

struct Character {
  utf8proc_int32_t code = 0;  ///< the byte itself, if it is not valid
  std::size_t bytes = 1;
  bool valid = false;
};

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes < 0) return {static_cast<unsigned char>(text.front()), 1, false};
  return {code, static_cast<std::size_t>(bytes), true};
}

/// Controls, line separators, the marks that reorder text, and the two characters that XML forbids.
bool is_unsafe(utf8proc_int32_t code) {
  const auto category = utf8proc_category(code);
  const bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
                        (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP || reorders || code == 0xfffe || code == 0xffff;
}

std::string spell(Character character) {
  const auto code = static_cast<unsigned>(character.code);
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return !character.valid || code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

std::string spell_out_unsafe(std::string_view text, bool keep_lines) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    if (keep_lines && text.starts_with("\r\n")) text.remove_prefix(1);
    const Character character = first_character(text);
    const bool layout = keep_lines && (character.code == '\n' || character.code == '\t');
    if (character.valid && (layout || !is_unsafe(character.code))) {
      out += text.substr(0, character.bytes);
    } else {
      out += spell(character);
    }
    text.remove_prefix(character.bytes);
  }
  return out;
}

/// `at`, moved back to the start of the character that it is in.
std::size_t character_start(std::string_view text, std::size_t at) {
  for (int step = 0; step < 3 && at > 0 && at < text.size() && is_continuation(text[at]); ++step) --at;
  return at;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string{text};
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    out += character.valid ? text.substr(0, character.bytes) : "\ufffd";
    text.remove_prefix(character.bytes);
  }
  return out;
}

std::string escape_controls(std::string_view text) { return spell_out_unsafe(text, false); }

std::string escape_controls_keeping_lines(std::string_view text) { return spell_out_unsafe(text, true); }

std::string escape_terminal(std::string_view text) {
  // GitHub obeys "::" at the start of a line and "##[" anywhere in it; Azure obeys "##vso[".
  const std::string plain = escape_controls(text);
  const std::size_t first = plain.find_first_not_of(' ');
  std::string out;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const std::string_view rest = std::string_view{plain}.substr(at);
    out += plain[at];
    if ((at == first && rest.starts_with("::")) || rest.starts_with("##[") || rest.starts_with("##vso[")) {
      out += '\\';
    }
  }
  return out;
}

std::string pasteable_word(std::string_view word) {
  if (escape_terminal(fmt::format("'{}", word)).substr(1) == word) return escape(word, Escaping::shell);
  std::string out = "$'";
  for (const unsigned char c : word) {
    if (c == '\'' || c == '\\') out += '\\';
    const bool is_plain = c >= ' ' && c < 0x7f && c != '#';
    out += is_plain ? std::string(1, static_cast<char>(c)) : c == '\n' ? "\\n" : fmt::format("\\x{:02x}", c);
  }
  return out + "'";
}

std::string clip(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string{text};
  return fmt::format("{}…", text.substr(0, character_start(text, bytes)));
}

std::string clip_lines(std::string_view text, std::size_t bytes) {
  const auto end = text.size() <= bytes ? std::string_view::npos : text.rfind('\n', bytes);
  return clip(text, end == std::string_view::npos ? bytes : end + 1);
}

std::string clip_middle(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string{text};
  const std::size_t head = character_start(text, bytes / 2);
  const std::size_t tail = character_start(text, text.size() - bytes / 2);
  return fmt::format("{}\n… {} bytes left out …\n{}", text.substr(0, head), tail - head, text.substr(tail));
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string folded(std::string_view text) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> bytes(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(valid_utf8(text).c_str())), std::free);
  if (!bytes) throw std::bad_alloc();
  return reinterpret_cast<const char*>(bytes.get());
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += character.valid ? utf8proc_charwidth(character.code) : 1;
    text.remove_prefix(character.bytes);
  }
  return columns;
}

std::uint64_t gist_of_words(std::string_view text, std::size_t shortest) {
  // A hyphen keeps the parts of a UUID together, of which one may happen to have no digit.
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  std::uint64_t gist = empty_digest;
  while (!text.empty()) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_in_word));
    if (word.size() >= shortest && !has_digit(word)) gist = mix(gist, digest(word));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return gist;
}

}  // namespace brownout
