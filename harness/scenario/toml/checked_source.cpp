#include "harness/scenario/toml/checked_source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/read_file.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

constexpr int deepest_nesting = 32;
constexpr int most_values_in_line = 10'000;

/// The length of the string or comment at the front, or 0.
std::size_t quoted_length(std::string_view text) {
  if (text.starts_with('#')) return std::min(text.find('\n'), text.size());
  if (!text.starts_with('"') && !text.starts_with('\'')) return 0;
  const bool long_form = text.starts_with(R"(""")") || text.starts_with("'''");
  const auto quote = text.substr(0, long_form ? 3 : 1);
  for (auto at = quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote)) {
      return long_form ? std::min(text.find_first_not_of(quote[0], at), text.size()) : at + 1;
    }
    if (text[at] == '\n' && !long_form) return at;
    if (text[at] == '\\' && quote[0] == '"') ++at;
  }
  return text.size();
}

struct LimitExceeded {
  std::size_t at;
  std::string problem;
};

/// The parser recurses on brackets and dotted keys without a bound, and reads the whole line again for each
/// value in it, so these are counted before it runs.
std::optional<LimitExceeded> exceeded_limit(std::string_view text) {
  int brackets = 0;
  int dots = 0;
  int commas = 0;
  for (std::size_t at = 0; at < text.size(); at += std::max<std::size_t>(quoted_length(text.substr(at)), 1)) {
    const char c = text[at];
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') brackets = std::max(brackets - 1, 0);
    dots = c == '=' || c == ',' || c == '\n' ? 0 : dots + (c == '.' ? 1 : 0);
    commas = c == '\n' ? 0 : commas + (c == ',' ? 1 : 0);
    if (brackets > deepest_nesting || dots > deepest_nesting)
      return LimitExceeded{at, fmt::format("this is nested more than {} deep", deepest_nesting)};
    if (commas > most_values_in_line)
      return LimitExceeded{at, fmt::format("this line has more than {} values", most_values_in_line)};
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const SourceFile> checked_source(const std::filesystem::path& path, std::string bytes,
                                                 ScenarioErrors& errors) {
  std::string plain = as_plain_utf8(std::move(bytes));
  if (!plain.ends_with('\n')) plain += '\n';
  auto source = make_source(path, std::move(plain));
  const std::string& text = source->text;
  const std::string valid = valid_utf8(text);
  if (const auto zero = text.find('\0'); zero != std::string::npos) {
    errors.add(Span{source, zero, 1}, "this is not a text file: it has a zero byte", "save it as UTF-8");
  } else if (valid != text) {
    const std::size_t at = std::ranges::mismatch(text, valid).in1 - text.begin();
    errors.add(Span{source, at, 1}, "this byte is not UTF-8",
               "save the file as UTF-8; it may be in Latin-1 or a Windows code page now");
  } else if (const auto excess = exceeded_limit(text)) {
    errors.add(Span{source, excess->at, 1}, excess->problem,
               "put a large reply in a file of its own, and name it with file = \"reply.json\"");
  } else {
    return source;
  }
  return nullptr;
}

}  // namespace brownout
