#include "reports/terminal/lines.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {

std::string padded(std::string text, std::size_t columns) {
  text.append(columns - std::min(columns, columns_of(text)), ' ');
  return text;
}

void Lines::add(std::string_view lead, Colour tint, std::string_view rest) {
  // Escaped as one, because the two parts might make a CI command only together.
  const std::string line = escape_terminal(fmt::format("{}{}", lead, rest));
  if (!line.empty()) text_.append(indent_, ' ');
  if (colour_ && tint != Colour::plain) {
    const std::size_t end = std::min(escape_terminal(lead).size(), line.size());
    text_ +=
        fmt::format("\x1b[{}m{}\x1b[0m{}\n", static_cast<int>(tint), line.substr(0, end), line.substr(end));
  } else {
    text_ += line + '\n';
  }
}

void Lines::add_message(std::string_view lead, Colour tint, std::string_view message) {
  constexpr std::size_t most_message_lines = 12;
  const std::vector<std::string_view> lines = lines_of(message);
  add(lead, tint, lines.empty() ? "" : clip(lines.front(), longest_line));
  for (std::size_t index = 1; index < std::min(lines.size(), most_message_lines); ++index) {
    add("  ", Colour::plain, clip(lines[index], longest_line));
  }
  add_rest(lines.size(), most_message_lines, "more line");
}

void Lines::add_rest(std::size_t size, std::size_t most, std::string_view noun) {
  if (size > most) add("  … " + counted(size - most, noun), Colour::dim);
}

}  // namespace brownout
