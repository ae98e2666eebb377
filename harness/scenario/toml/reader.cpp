#include "harness/scenario/toml/reader.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <fmt/format.h>
#include <toml.hpp>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

using Source = std::shared_ptr<const SourceFile>;

Span span_at(const Source& source, std::size_t line, std::size_t column, std::size_t length) {
  const auto start = source->line_starts[std::clamp<std::size_t>(line, 1, source->line_starts.size()) - 1];
  return {source, std::min(start + std::max<std::size_t>(column, 1) - 1, source->text.size() - 1), length};
}

struct KeyUnderEmptyList : std::runtime_error {
  KeyUnderEmptyList() : std::runtime_error("it adds a key to something that is already a list") {}
};

#if defined(TOML11_VERSION_MAJOR) && TOML11_VERSION_MAJOR >= 4
using TomlValue = toml::value;

TomlValue parse_text(const std::string& text) { return toml::parse_str(text); }

Span span_of(const toml::source_location& where, const Source& source) {
  return span_at(source, where.first_line_number(), where.first_column_number(), where.length());
}
Span span_of(const TomlValue& value, const Source& source) { return span_of(value.location(), source); }
Span span_of(const toml::syntax_error& error, const Source& source) {
  if (error.errors().empty() || error.errors().front().locations().empty()) return {source};
  return span_of(error.errors().front().locations().front().first, source);
}
std::string string_of(const TomlValue& value) { return value.as_string(); }

#else
/// toml11 3 looks at the last item of a list that a key goes under, without asking if there is one.
template <class Item, class... Rest>
struct CheckedList : std::vector<Item, Rest...> {
  using std::vector<Item, Rest...>::vector;

  Item& back() {
    if (this->empty()) throw KeyUnderEmptyList();
    return std::vector<Item, Rest...>::back();
  }
};

using TomlValue = toml::basic_value<toml::discard_comments, std::unordered_map, CheckedList>;

TomlValue parse_text(const std::string& text) {
  std::istringstream stream(text);
  return toml::parse<toml::discard_comments, std::unordered_map, CheckedList>(stream, "");
}

/// `location()` counts the lines from the top each time, which would make a large file quadratic.
Span span_of(const TomlValue& value, const Source& source) {
  const auto* region = dynamic_cast<const toml::detail::region*>(toml::detail::get_region(value));
  if (!region || !region->is_ok()) return {source};
  return {source, std::min<std::size_t>(region->first() - region->begin(), source->text.size() - 1),
          region->size()};
}
Span span_of(const toml::syntax_error& error, const Source& source) {
  return span_at(source, error.location().line(), error.location().column(), error.location().region());
}
std::string string_of(const TomlValue& value) { return value.as_string().str; }

#endif

Node convert(const TomlValue& value, const Source& source) {
  Node node{.span = span_of(value, source)};
  if (value.is_table()) {
    for (const auto& [key, item] : value.as_table()) node.items.emplace_back(convert(item, source)).key = key;
    std::ranges::sort(node.items, {}, [](const Node& item) { return std::tie(item.span.offset, item.key); });
  } else if (value.is_array()) {
    node.kind = Node::Kind::list;
    for (const auto& item : value.as_array()) node.items.push_back(convert(item, source));
  } else if (value.is_string()) {
    node.kind = Node::Kind::string;
    node.text = string_of(value);
  } else if (value.is_integer()) {
    node.kind = Node::Kind::integer;
    node.integer = value.as_integer();
    node.real = static_cast<double>(node.integer);
    node.text = std::to_string(node.integer);
  } else if (value.is_floating()) {
    node.kind = Node::Kind::real;
    node.real = value.as_floating();
    node.text = std::isfinite(node.real) ? fmt::format("{}", node.real) : "null";
    if (node.text.find_first_of(".en") == std::string::npos) node.text += ".0";
  } else if (value.is_boolean()) {
    node.kind = Node::Kind::boolean;
    node.text = value.as_boolean() ? "true" : "false";
  } else {
    node.kind = Node::Kind::date;
    node.text = source->text.substr(node.span.offset, node.span.length);
  }
  return node;
}

/// The first line of toml11's message, without the name of its function.
std::string cause_of(std::string_view message) {
  message = message.substr(0, message.find('\n'));
  if (message.starts_with("[error]")) message = trimmed(message.substr(7));
  if (message.starts_with("toml::"))
    message = trimmed(message.substr(std::min(message.find(' '), message.size())));
  while (message.ends_with('.') || message.ends_with(':')) message.remove_suffix(1);
  return message.empty() ? "this is not TOML" : fmt::format("this is not TOML: {}", message);
}

/// For a mistake that the parser does not place: the last line of the shortest beginning of the file that has
/// it.
Span line_with(const std::string& cause, const Source& source) {
  const auto is_sound_before = [&](std::size_t offset) {
    try {
      parse_text(source->text.substr(0, offset));
    } catch (const std::exception& error) {
      return cause_of(error.what()) != cause;
    }
    return true;
  };
  const auto next_line = std::ranges::partition_point(source->line_starts, is_sound_before);
  return span_at(source, next_line - source->line_starts.begin(), 1, 1);
}

/// The slips that people make most, told from the line itself.
std::string advice_for(std::string_view line, std::string_view cause) {
  const auto has = [&](std::string_view text) { return line.find(text) != std::string_view::npos; };
  if (cause.find("already") != std::string_view::npos) {
    return "write each key and each [table] once; for several faults, steps or checks use [[double "
           "brackets]]";
  }
  if (has("“") || has("”") || has("‘") || has("’")) return "use straight quotes, not curly ones";
  if (has("\u00a0") || has("\u200b") || has("\ufeff"))
    return "this line has a no-break or invisible space; type it again";
  if (line.starts_with("<<<<<<<") || line.starts_with("======="))
    return "finish the merge that left this marker";
  if (line.starts_with('['))
    return "a header is [name] or [[name]], with quotes around any part that is not plain letters";
  if (!has("=")) return "write key = value, and start a comment with #";
  const auto value = trimmed(line.substr(line.rfind('=') + 1));
  const auto word = trimmed(value.substr(0, value.find_first_of(",}#")));
  if (word.empty()) return "put a value after the =";
  if (iequals(word, "true") || iequals(word, "false")) return fmt::format("write {}", lower(word));
  if (word.find_first_of("\"'[{") == std::string_view::npos)
    return fmt::format(R"(put text in quotes: "{}")", word);
  if (has("\\")) return "double each backslash, or put the text in 'single quotes'";
  return "close each quote and bracket; an inline { table } has key = value pairs on one line, with no last "
         "comma";
}

}  // namespace

std::optional<Node> parse_toml(const Source& source, ScenarioErrors& errors) {
  try {
    Node root = convert(parse_text(source->text), source);
    root.span = {source};
    return root;
  } catch (const toml::syntax_error& error) {
    const auto cause = cause_of(error.what());
    // toml11 3 places a wrong date or time within that value, and not within the file.
    const bool is_date = cause.find("RFC3339") != std::string::npos;
    const Span span = is_date ? line_with(cause, source) : span_of(error, source);
    const auto rest = std::string_view(source->text).substr(source->line_starts[span.line() - 1]);
    errors.add(span, cause,
               is_date ? "write a day that exists, as in 2030-12-31"
                       : advice_for(trimmed(rest.substr(0, rest.find('\n'))), cause));
  } catch (const KeyUnderEmptyList& error) {
    const auto cause = cause_of(error.what());
    errors.add(line_with(cause, source), cause, "take out the line that makes it an empty list");
  } catch (const std::exception& error) {
    errors.add(source->path, cause_of(error.what()), "");
  }
  return std::nullopt;
}

}  // namespace brownout
