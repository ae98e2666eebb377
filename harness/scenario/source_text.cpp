#include "harness/scenario/source_text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>

#include <fmt/format.h>

#include "reports/text.hpp"

namespace brownout {
namespace {

constexpr int deepest_nesting = 32;
constexpr int most_values_in_line = 10'000;

const char* wide_encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != '\0' && bytes[1] == '\0')) return "UTF-16LE";
  return bytes.starts_with("\xfe\xff") || (bytes[0] == '\0' && bytes[1] != '\0') ? "UTF-16BE" : nullptr;
}

/// What does not convert is left as it is, to be refused as not being text.
std::string converted(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? text : bytes;
}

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

struct Excess {
  std::size_t at;
  std::string problem;
};

/// The parser recurses on brackets and dotted keys without a bound, and reads the whole line again for each
/// value in it, so these are counted before it runs.
std::optional<Excess> excess_in(std::string_view text) {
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
      return Excess{at, fmt::format("this is nested more than {} deep", deepest_nesting)};
    if (commas > most_values_in_line)
      return Excess{at, fmt::format("this line has more than {} values", most_values_in_line)};
  }
  return std::nullopt;
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path, std::size_t most_bytes) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw BadInput("it is a folder");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::generic_category().message(errno));
  std::string bytes;
  std::array<char, 65536> block;
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > most_bytes)
      throw BadInput(fmt::format("it is over the limit of {} MiB", most_bytes >> 20));
  }
  if (file.bad()) throw BadInput("it could not be read to its end");
  return bytes;
}

std::string as_plain_utf8(std::string bytes) {
  if (const char* encoding = wide_encoding_of(bytes)) bytes = converted(std::move(bytes), encoding);
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && (bytes[at + 1] == '\n' || std::string_view(bytes).substr(at + 1, 2) == "\r\n"))
      continue;
    bytes[kept++] = bytes[at] == '\r' ? '\n' : bytes[at];
  }
  bytes.resize(kept);
  return bytes;
}

std::shared_ptr<const SourceFile> checked_source(const std::filesystem::path& path, std::string bytes,
                                                 Problems& problems) {
  std::string plain = as_plain_utf8(std::move(bytes));
  if (!plain.ends_with('\n')) plain += '\n';
  auto source = make_source(path, std::move(plain));
  const std::string& text = source->text;
  const std::string valid = valid_utf8(text);
  if (const auto zero = text.find('\0'); zero != std::string::npos) {
    problems.add(Span{source, zero, 1}, "this is not a text file: it has a zero byte", "save it as UTF-8");
  } else if (valid != text) {
    const std::size_t at = std::ranges::mismatch(text, valid).in1 - text.begin();
    problems.add(Span{source, at, 1}, "this byte is not UTF-8",
                 "save the file as UTF-8; it may be in Latin-1 or a Windows code page now");
  } else if (const auto excess = excess_in(text)) {
    problems.add(Span{source, excess->at, 1}, excess->problem,
                 "put a large reply in a file of its own, and name it with file = \"reply.json\"");
  } else {
    return source;
  }
  return nullptr;
}

}  // namespace brownout
