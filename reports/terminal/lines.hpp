#pragma once

#include <string>
#include <string_view>

namespace brownout {

/// The values are the terminal's own codes.
enum class Colour { plain = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

inline constexpr std::size_t most_listed_lines = 20;
inline constexpr std::size_t longest_line = 1000;

std::string padded(std::string text, std::size_t columns);

/// The only way that text reaches the output, so that none is left unescaped.
class Lines {
 public:
  Lines(bool colour, std::size_t indent) : colour_{colour}, indent_{indent} {}

  /// A line of `lead` in `tint`, and then `rest`.
  void add(std::string_view lead, Colour tint = Colour::plain, std::string_view rest = {});
  /// The same for a text that may have several lines; the later ones are indented.
  void add_message(std::string_view lead, Colour tint, std::string_view message);
  /// Owns up to what a list of `size` lost by stopping at `most`.
  void add_rest(std::size_t size, std::size_t most, std::string_view noun);
  void set_indent(std::size_t indent) { indent_ = indent; }

  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::size_t indent_;
  std::string text_;
};

}  // namespace brownout
