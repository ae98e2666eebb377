#include "reports/text.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>

#include <fmt/format.h>

namespace brownout {
namespace {

struct Character {
  char32_t code = 0;  ///< the byte itself, if it is not valid
  std::size_t bytes = 1;
  bool valid = false;
};

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const Character invalid{lead, 1, false};
  const std::size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return invalid;
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_continuation(byte)) return invalid;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  const bool overlong = (bytes == 3 && code < 0x800) || (bytes == 4 && code < 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? invalid : Character{code, bytes, true};
}

/// Controls, line separators, the marks that reorder text, and the two characters that XML forbids.
bool is_unsafe(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe ||
         code == 0xffff;
}

/// East Asian scripts and emoji.
bool is_wide(char32_t code) {
  return (code >= 0x2e80 && code <= 0xa4cf) || (code >= 0xac00 && code <= 0xd7a3) ||
         (code >= 0xff00 && code <= 0xff60) || (code >= 0x1f300 && code <= 0x1faff);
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

std::string_view entity_for(char symbol) {
  switch (symbol) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    default:
      return {};
  }
}

std::string percent_encode(std::string_view text, std::string_view special) {
  std::string out;
  for (const char symbol : text) {
    if (special.find(symbol) == std::string_view::npos) {
      out += symbol;
    } else {
      fmt::format_to(std::back_inserter(out), "%{:02X}", static_cast<unsigned>(symbol));
    }
  }
  return out;
}

/// Only what would act as Markdown there, so that the file also reads well as plain text.
bool acts_as_markdown(std::string_view text, std::size_t at) {
  const auto is_word = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  switch (text[at]) {
    case '_':
      return at == 0 || !is_word(at - 1) || !is_word(at + 1);
    case ':':
      return text.substr(at).starts_with("://");
    case '.':
      return text.substr(0, at).ends_with("www");
    case '-':
    case '+':
    case '=':
      return at == 0;
    default:
      return std::string_view{"\\`*[]|~$#@"}.find(text[at]) != std::string_view::npos;
  }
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

std::string harmless(std::string_view text) { return spell_out_unsafe(text, false); }

std::string harmless_lines(std::string_view text) { return spell_out_unsafe(text, true); }

std::string escape_terminal(std::string_view text) {
  // GitHub obeys "::" at the start of a line and "##[" anywhere in it; Azure obeys "##vso[".
  const std::string plain = harmless(text);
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

std::string escape_markup(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (const char symbol : harmless_lines(text)) {
    if (const std::string_view entity = entity_for(symbol); entity.empty()) {
      out += symbol;
    } else {
      out += entity;
    }
  }
  return out;
}

std::string escape_markdown(std::string_view text) {
  const std::string plain = harmless(text);
  std::string out;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    if (const std::string_view entity = entity_for(plain[at]); !entity.empty() && plain[at] != '"') {
      out += entity;
      continue;
    }
    if (acts_as_markdown(plain, at)) out += '\\';
    out += plain[at];
  }
  return out;
}

std::string escape_workflow_message(std::string_view text) {
  return percent_encode(harmless_lines(text), "%\n");
}

std::string escape_workflow_property(std::string_view text) { return percent_encode(harmless(text), "%:,"); }

std::string clip(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string{text};
  return fmt::format("{}…", text.substr(0, character_start(text, bytes)));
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

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    const bool combining = character.code >= 0x300 && character.code <= 0x36f;
    if (!combining) columns += is_wide(character.code) ? 2 : 1;
    text.remove_prefix(character.bytes);
  }
  return columns;
}

}  // namespace brownout
