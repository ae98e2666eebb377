#include "reports/escaping.hpp"

#include <cctype>

#include "core/base/percent.hpp"

namespace brownout {
namespace {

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

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (const char symbol : escape_controls_keeping_lines(text)) {
    if (const std::string_view entity = entity_for(symbol); entity.empty()) {
      out += symbol;
    } else {
      out += entity;
    }
  }
  return out;
}

std::string escape_markdown(std::string_view text) {
  const std::string plain = escape_controls(text);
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
  return percent_encoded(escape_controls_keeping_lines(text), "%\n");
}

std::string escape_workflow_property(std::string_view text) {
  return percent_encoded(escape_controls(text), "%:,");
}

}  // namespace brownout
