#include "harness/scenario/toml/errors.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/secrets/find.hpp"
#include "core/secrets/secrets.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_told = 200;

/// A part of `line`, whose secrets may begin before that part does.
std::string shown(std::string_view line, std::size_t from, std::size_t length) {
  Secrets secrets;
  secrets.learn_in(line);
  std::string text(line.substr(from, length));
  std::ranges::replace(text, '\t', ' ');
  for (const auto& [value, only_here] : find_secrets(line)) {
    const auto cut = line.substr(from).begin();
    if (value.begin() < cut && cut < value.end()) text.replace(0, value.end() - cut, redacted);
  }
  return escape_terminal(secrets.scrub(text));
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
  const auto from = at > context ? at - context : 0;
  const auto marked = std::min(span.length, context);
  const auto indent = columns_of(shown(line, from, at - from));
  const auto reach = columns_of(shown(line, from, at - from + marked));
  const auto gutter = std::to_string(span.line()).size();
  // The problem and the advice may quote the line.
  Secrets secrets;
  secrets.learn_in(line);
  std::string message =
      fmt::format("error: {}\n{:{}}--> {}:{}\n", escape_terminal(clip(secrets.scrub(problem), 300)), "",
                  gutter, escape_terminal(span.place()), column);
  message += fmt::format("{0:{1}} |\n{2} | {3}\n{0:{1}} | {4}{5}\n", "", gutter, span.line(),
                         shown(line, from, at - from + 2 * context), std::string(indent, ' '),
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
