#include "harness/scenario/toml/errors.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/scenario/scenario_secrets.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_told = 200;

/// What stands in quotes, as the words of a command do, also in a file that does not parse.
std::vector<std::string> quoted_texts(std::string_view text) {
  std::vector<std::string> texts;
  for (auto open = text.find_first_of("\"'"); open < text.size();
       open = text.find_first_of("\"'", open + 1)) {
    const char quote = text[open];
    std::string& inside = texts.emplace_back();
    for (++open; open < text.size() && text[open] != quote && text[open] != '\n'; ++open)
      inside += quote == '"' && text[open] == '\\' && open + 1 < text.size() ? text[++open] : text[open];
  }
  return texts;
}

/// An option may stand a line above its value.
Secrets secrets_near(const Span& span, std::string_view line) {
  const std::size_t above = span.file->line_starts[span.line() - std::min<std::size_t>(span.line(), 4)];
  const std::string_view text(span.file->text.data() + above, line.end());
  Secrets secrets;
  learn_from_command(secrets, quoted_texts(text));
  learn_from_command(secrets, {std::string(text)});
  // A value that lacks its quotes.
  if (const auto equals = line.find('='); equals != std::string_view::npos) {
    const auto value = trimmed(line.substr(equals + 1));
    if (value.find_first_of("\"'[{") != 0 && is_credential(trimmed(line.substr(0, equals)), value))
      secrets.learn(value);
  }
  return secrets;
}

std::string shown(std::string_view text) {
  std::string plain(text);
  std::ranges::replace(plain, '\t', ' ');
  return escape_terminal(plain);
}

std::string help_line(std::size_t gutter, const std::string& advice) {
  return advice.empty() ? ""
                        : fmt::format("{:{}} = help: {}\n", "", gutter, escape_terminal(clip(advice, 600)));
}

}  // namespace

void ScenarioErrors::add(const Span& span, const std::string& problem, const std::string& advice) {
  constexpr std::size_t context = 100;
  ++count_;
  if (messages_.size() > most_told) return;
  const std::string_view text = span.file->text;
  const auto start = span.file->line_starts[span.line() - 1];
  const auto line = text.substr(start, text.find('\n', start) - start);
  const auto at = std::min(span.offset - start, line.size());
  const auto column =
      1 + std::ranges::count_if(line.substr(0, at), [](char c) { return (c & 0xc0) != 0x80; });
  // The line is cut only once it is scrubbed, since a part of a secret would not be known for one.
  const Secrets secrets = secrets_near(span, line);
  const std::string clean = secrets.scrub(line);
  const auto place_of = [&](std::size_t offset) {
    return std::min(secrets.scrub(line.substr(0, offset)).size(), clean.size());
  };
  const auto begin = place_of(at);
  const auto from = begin > context ? begin - context : 0;
  const auto up_to = [&](std::size_t end) {
    return shown(std::string_view(clean).substr(from, std::max(end, from) - from));
  };
  const auto indent = columns_of(up_to(begin));
  const auto reach = columns_of(up_to(place_of(at + std::min(span.length, context))));
  const auto gutter = std::to_string(span.line()).size();
  std::string message =
      fmt::format("error: {}\n{:{}}--> {}:{}\n", escape_terminal(clip(secrets.scrub(problem), 300)), "",
                  gutter, escape_terminal(span.place()), column);
  message += fmt::format("{0:{1}} |\n{2} | {3}\n{0:{1}} | {4}{5}\n", "", gutter, span.line(),
                         up_to(begin + 2 * context), std::string(indent, ' '),
                         std::string(reach > indent ? reach - indent : 1, '^'));
  messages_.emplace(span.file->path.lexically_normal().string(), span.offset,
                    message + help_line(gutter, secrets.scrub(advice)));
}

void ScenarioErrors::add(const std::filesystem::path& file, const std::string& problem,
                         const std::string& advice) {
  ++count_;
  messages_.emplace(file.string(), 0,
                    fmt::format("error: {}\n --> {}\n{}", escape_terminal(problem),
                                escape_terminal(file.string()), help_line(1, advice)));
}

void ScenarioErrors::raise() const {
  if (messages_.empty()) return;
  std::string all;
  for (const auto& [file, offset, message] : messages_) all += message + "\n";
  throw BadScenarios(fmt::format("{}{}{} in {}.", all, messages_.size() > most_told ? "At least " : "",
                                 counted(messages_.size(), "error"), files_));
}

}  // namespace brownout
