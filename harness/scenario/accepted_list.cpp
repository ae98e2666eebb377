#include "harness/scenario/accepted_list.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/bad_input.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/scenario/toml/checked_source.hpp"
#include "harness/scenario/toml/reader.hpp"
#include "harness/scenario/toml/table.hpp"
#include "harness/scenario/toml/writer.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_list_bytes = 4 << 20;
constexpr std::string_view list_signature = "# Failures that do not break brownout's gate, for --accepted.";
constexpr std::string_view list_help =
    "# Give each a reason. `until = 2030-12-31` is the last day on which one is accepted.";

std::optional<std::chrono::year_month_day> read_day(Table& table) {
  const Node* node = table.find("until");
  if (!node) return std::nullopt;
  std::tm parts{};
  const char* rest = strptime(node->text.c_str(), "%Y-%m-%d", &parts);
  const auto day = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  // A time may follow. "31-03-27" is not taken for a day of the year 31.
  if (rest && (*rest == '\0' || *rest == 'T' || *rest == ' ') && day.ok() && parts.tm_year >= 70) return day;
  table.report_error("until", "`until` is not a day", "write the year first, as in until = 2030-12-31");
  return std::nullopt;
}

AcceptedEntry read_entry(Table& table) {
  const auto require = [&](std::string_view key, const char* advice) {
    if (!table.has(key))
      table.report_error_at(table.node().span, fmt::format("this entry has no `{}`", key), advice);
  };
  require("check", R"(add the check's id, as in check = "no_orphans")");
  require("reason", R"(add reason = "why this may fail for now")");
  if (table.has("file")) require("scenario", R"(add scenario = "its name", or take `file` out)");
  AcceptedEntry entry{.scenario = table.text("scenario"),
                      .file = table.text("file").value_or(""),
                      .checks = table.texts("check"),
                      .reason = table.text("reason").value_or(""),
                      .until = read_day(table),
                      .place = table.node().span.place()};
  if (table.has("routes")) entry.routes = table.texts("routes");
  if (table.has("requests")) entry.requests = table.texts("requests");
  return entry;
}

bool is_comment(std::string_view line) { return trimmed(line).starts_with('#'); }

/// Shares the file's lines out among its entries, so that saving changes only those that it must.
void keep_layout(const SourceFile& source, const std::vector<const Node*>& nodes, AcceptedList& list) {
  const auto lines = [&](std::size_t first, std::size_t end) {
    const auto last = source.line_starts.size() - 1;
    return source.text.substr(source.line_starts[first],
                              source.line_starts[std::min(end, last)] - source.line_starts[first]);
  };
  // From the last entry upwards, and in lines from 0.
  std::size_t end = source.line_starts.size() - 1;
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const std::size_t header = nodes[index]->span.line() - 1;
    if (!trimmed(lines(header, header + 1)).starts_with("[[")) break;
    // A line within a long string above may look like a comment.
    const Span above = index == 0 ? Span{} : nodes[index - 1]->items.back().span;
    const std::size_t top = above.file ? Span{above.file, above.offset + above.length - 1}.line() : 0;
    std::size_t first = header;
    while (first > top && is_comment(lines(first - 1, first)) &&
           !lines(first - 1, first).starts_with(list_help))
      --first;
    list.entries[index].comments = lines(first, header);
    list.entries[index].written = lines(header, end);
    if (const Node* routes = nodes[index]->find("routes")) {
      list.entries[index].routes_at = routes->span.offset - source.line_starts[header];
      list.entries[index].routes_length = routes->span.length;
    }
    end = first;
  }
  // Entries that were written inline are saved as tables, so only comments stay of what is left.
  for (std::size_t line = 0; line < end; ++line) {
    const std::string text = lines(line, line + 1);
    if (is_comment(text) || text == "\n") list.heading += text;
  }
}

std::string entry_text(const AcceptedEntry& entry) {
  std::string text = "[[accepted]]\n";
  if (entry.scenario) text += fmt::format("scenario = {}\n", toml_string(*entry.scenario));
  if (!entry.file.empty()) text += fmt::format("file = {}\n", toml_string(entry.file));
  text += fmt::format("check = {}\n", entry.checks.size() == 1 ? toml_string(entry.checks.front())
                                                               : toml_strings(entry.checks));
  if (entry.routes) text += fmt::format("routes = {}\n", toml_strings(*entry.routes));
  if (entry.requests) text += fmt::format("requests = {}\n", toml_strings(*entry.requests));
  text += fmt::format("reason = {}\n", toml_string(entry.reason));
  return entry.until ? text + fmt::format("until = {}\n", day_text(*entry.until)) : text;
}

}  // namespace

void AcceptedEntry::erase_routes(const std::vector<std::string>& sound) {
  if (sound.empty()) return;
  for (const auto& route : sound) std::erase(*routes, route);
  const std::string text = toml_strings(*routes);
  if (!written.empty()) written.replace(routes_at, std::exchange(routes_length, text.size()), text);
}

AcceptedList parse_accepted(const std::filesystem::path& file, std::string bytes) {
  ScenarioErrors errors("the accepted list");
  AcceptedList list;
  const auto source = checked_source(file, std::move(bytes), errors);
  if (const auto root = source ? parse_toml(source, errors) : std::nullopt) {
    Table top(*root, "the accepted list", errors);
    const auto nodes = top.items("accepted");
    for (const Node* node : nodes)
      top.within(*node, "an accepted failure",
                 [&](Table& table) { list.entries.push_back(read_entry(table)); });
    top.finish();
    if (errors.count() == 0) keep_layout(*source, nodes, list);
  }
  errors.raise();
  return list;
}

AcceptedList load_accepted(const std::filesystem::path& file) {
  std::string bytes;
  try {
    bytes = read_file(file, most_list_bytes);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read the accepted list {}: {}. --save-accepted writes one",
                               file.string(), error.what()));
  }
  return parse_accepted(file, std::move(bytes));
}

std::string render_accepted(const AcceptedList& list) {
  std::string text =
      trimmed(list.heading).empty() ? fmt::format("{}\n{}\n", list_signature, list_help) : list.heading;
  for (const AcceptedEntry& entry : list.entries) {
    text.erase(text.find_last_not_of('\n') + 1);
    text += "\n\n" + entry.comments + (entry.written.empty() ? entry_text(entry) : entry.written);
  }
  return text.erase(text.find_last_not_of('\n') + 1) + "\n";
}

bool is_accepted_list(const std::filesystem::path& file) {
  std::error_code ignored;
  // A pipe can be read only once.
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  try {
    const std::string text = as_plain_utf8(read_file(file, most_list_bytes));
    for (const auto line : lines_of(text)) {
      if (trimmed(line).empty() || is_comment(line)) continue;
      const auto key = line.substr(std::min(line.find_first_not_of("[ \t\"'"), line.size()));
      return key.substr(0, key.find_first_of("] \t\"'=.")) == "accepted";
    }
    return text.find(list_signature) != std::string::npos;
  } catch (const BadInput&) {
    return false;
  }
}

std::string day_text(std::chrono::year_month_day day) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                     static_cast<unsigned>(day.day()));
}

}  // namespace brownout
