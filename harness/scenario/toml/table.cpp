#include "harness/scenario/toml/table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/duration_text.hpp"
#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

/// A number, with or without quotes.
std::optional<double> numeric_value(const Node& node) {
  if (node.is(Node::Kind::integer) || node.is(Node::Kind::real)) return node.real;
  const auto text = trimmed(node.text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

bool is_single(const Node& node) { return !node.is(Node::Kind::table) && !node.is(Node::Kind::list); }

bool is_header_name(std::string_view name) {
  const auto fits = [](char c) {
    return c > ' ' && c < 0x7f && std::string_view("\"(),/:;<=>?@[\\]{}").find(c) == std::string::npos;
  };
  return !name.empty() && std::ranges::all_of(name, fits);
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string> choices) {
  constexpr std::size_t most_listed = 40;
  if (choices.empty()) return "";
  if (const auto near =
          nearest(word, choices, std::max<std::size_t>(word.size() / 3, 1) + (word.size() > 3 ? 1 : 0))) {
    return fmt::format(R"(did you mean "{}"?)", *near);
  }
  return fmt::format(R"(the nearest is "{}"; use one of: {}{})",
                     nearest(word, choices, std::string::npos).value(),
                     fmt::join(choices.first(std::min(choices.size(), most_listed)), ", "),
                     choices.size() > most_listed ? ", ..." : "");
}

const Node* Table::find(std::string_view key) {
  if (std::ranges::count(known_, key) == 0) known_.emplace_back(key);
  return node_.find(key);
}

void Table::report_error(std::string_view key, std::string problem, std::string advice) {
  const Node* node = node_.find(key);
  report_error_at(node ? node->span : node_.span, problem, advice);
}

void Table::finish() {
  for (const auto& item : node_.items) {
    if (given_up_ || std::ranges::count(known_, item.key) > 0) continue;
    report_error_at(item.key_span(), fmt::format(R"(unknown key "{}" in {})", item.key, label_),
                    suggestion(item.key, known_));
  }
}

void Table::within(const Node& node, std::string label, const std::function<void(Table&)>& read) {
  if (!node.is(Node::Kind::table)) {
    return report_error_at(node.span, fmt::format("{} must be a table", label),
                           "write { key = value }, or put its keys under a [header]");
  }
  Table inner(node, std::move(label), errors_, allowed_);
  read(inner);
  inner.finish();
}

void Table::within(std::string_view key, const std::function<void(Table&)>& read) {
  if (const Node* node = find(key)) within(*node, fmt::format("`{}`", key), read);
}

void Table::at_most_one_of(std::initializer_list<std::string_view> keys) {
  std::string_view first;
  for (const auto key : keys) {
    if (!has(key)) continue;
    if (first.empty()) {
      first = key;
    } else {
      report_error_at(find(key)->key_span(), fmt::format("{} has both `{}` and `{}`", label_, first, key),
                      "keep one of them");
    }
  }
}

std::vector<std::int64_t> Table::ordinals(std::string_view key, std::int64_t most) {
  std::vector<std::int64_t> numbers;
  for (const Node* item : items(key)) numbers.push_back(integer_of(*item, key, 1, most).value_or(1));
  if (has(key) && numbers.empty())
    report_error(key, fmt::format("`{}` is empty", key), "list numbers from 1, or leave the key out");
  return numbers;
}

std::vector<const Node*> Table::items(std::string_view key) {
  std::vector<const Node*> found;
  const Node* node = find(key);
  if (!node) return found;
  if (!node->is(Node::Kind::list)) return {node};
  for (const auto& item : node->items) found.push_back(&item);
  return found;
}

bool Table::is_table(std::string_view key) { return has(key) && find(key)->is(Node::Kind::table); }

std::optional<bool> Table::flag(std::string_view key) {
  const Node* node = find(key);
  if (!node) return std::nullopt;
  if (iequals(node->text, "true") || iequals(node->text, "false")) return iequals(node->text, "true");
  report_error(key, fmt::format("`{}` must be true or false", key), fmt::format("write {} = true", key));
  return std::nullopt;
}

std::optional<std::int64_t> Table::integer_of(const Node& node, std::string_view what, std::int64_t least,
                                              std::int64_t most) {
  if (node.is(Node::Kind::integer) && node.integer >= least && node.integer <= most) return node.integer;
  const auto value = node.is(Node::Kind::integer) ? std::nullopt : numeric_value(node);
  if (value && *value == std::floor(*value) && *value >= static_cast<double>(least) &&
      *value <= std::min(static_cast<double>(most), 0x1p53)) {
    return static_cast<std::int64_t>(*value);
  }
  report_error_at(node.span, fmt::format("`{}` cannot be this", what),
                  fmt::format("write a whole number from {} to {}", least, most));
  return std::nullopt;
}

std::optional<std::int64_t> Table::integer(std::string_view key, std::int64_t least, std::int64_t most) {
  return has(key) ? integer_of(*find(key), key, least, most) : std::nullopt;
}

std::optional<int> Table::count(std::string_view key, int least, int most) {
  const auto value = integer(key, least, most);
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::optional<double> Table::number_of(const Node& node, std::string_view what, double least, double most) {
  const auto value = numeric_value(node);
  if (value && *value >= least && *value <= most) return value;
  report_error_at(
      node.span, fmt::format("`{}` cannot be this", what),
      fmt::format("write a number from {} to {}{}", least, most, most == 1 ? ", such as 0.2 for 20%" : ""));
  return std::nullopt;
}

std::optional<double> Table::number(std::string_view key, double least, double most) {
  return has(key) ? number_of(*find(key), key, least, most) : std::nullopt;
}

std::optional<std::string> Table::text_of(const Node& node, std::string_view what) {
  if (is_single(node) && !node.is(Node::Kind::boolean)) return node.text;
  report_error_at(node.span, fmt::format("`{}` must be text", what), "write it in quotes");
  return std::nullopt;
}

std::optional<std::string> Table::text(std::string_view key) {
  return has(key) ? text_of(*find(key), key) : std::nullopt;
}

std::vector<std::string> Table::texts(std::string_view key) {
  std::vector<std::string> found;
  for (const Node* item : items(key)) {
    if (auto text = text_of(*item, key)) found.push_back(std::move(*text));
  }
  return found;
}

std::optional<std::size_t> Table::choice_of(const Node& node, std::string_view what,
                                            std::span<const std::string_view> names) {
  const auto text = text_of(node, what);
  if (!text) return std::nullopt;
  const auto found = std::ranges::find_if(names, [&](auto name) { return iequals(name, trimmed(*text)); });
  if (found != names.end()) return found - names.begin();
  report_error_at(node.span, fmt::format(R"(unknown {} "{}")", what, *text),
                  suggestion(*text, std::vector<std::string>(names.begin(), names.end())));
  return std::nullopt;
}

std::optional<std::size_t> Table::choice(std::string_view key, std::span<const std::string_view> names) {
  return has(key) ? choice_of(*find(key), key, names) : std::nullopt;
}

std::optional<Duration> Table::duration_of(const Node& node, std::string_view what) {
  try {
    return parse_duration(node.text);
  } catch (const std::invalid_argument& advice) {
    report_error_at(node.span, fmt::format("`{}` is not a duration", what), advice.what());
    return std::nullopt;
  }
}

std::optional<Duration> Table::duration(std::string_view key) {
  return has(key) ? duration_of(*find(key), key) : std::nullopt;
}

std::optional<Duration> Table::length(std::string_view key) {
  const auto value = duration(key);
  if (value != Duration::zero()) return value;
  report_error(key, fmt::format("`{}` cannot be zero", key), "write a longer duration, or leave the key out");
  return std::nullopt;
}

std::optional<std::array<Duration, 2>> Table::duration_range(std::string_view key) {
  if (!has(key)) return std::nullopt;
  const auto ends = items(key);
  if (ends.size() == 1 || ends.size() == 2) {
    const auto least = duration_of(*ends.front(), key);
    const auto greatest = duration_of(*ends.back(), key);
    if (!least || !greatest) return std::nullopt;
    if (*least <= *greatest) return std::array{*least, *greatest};
  }
  report_error(key, fmt::format("`{}` is not a range", key),
               R"(write one duration, or the least and the greatest: ["1s", "3s"])");
  return std::nullopt;
}

Pairs Table::pairs(std::string_view key, bool names_may_repeat) {
  Pairs found;
  within(key, [&](Table& inner) {
    inner.give_up();
    for (const auto& item : inner.node().items) {
      if (is_single(item)) {
        found.emplace_back(item.key, item.text);
      } else if (names_may_repeat && item.is(Node::Kind::list) &&
                 std::ranges::all_of(item.items, is_single)) {
        for (const auto& value : item.items) found.emplace_back(item.key, value.text);
      } else {
        report_error_at(item.span, fmt::format("`{}` must be a single value", item.key),
                        "write text or a number; put a name with a dot in quotes");
      }
    }
  });
  return found;
}

void Table::check_placeholders(const Node& node) {
  for (const auto& item : node.items) check_placeholders(item);
  if (!allowed_ || !node.is(Node::Kind::string)) return;
  for (const auto& name : placeholders(node.text)) {
    const auto fits = [&](const std::string& known) {
      return known.ends_with('.') ? name.starts_with(known) && name.size() > known.size() : name == known;
    };
    if (std::ranges::any_of(*allowed_, fits)) continue;
    Placeholders choices = *allowed_;
    for (auto& choice : choices) choice += choice.ends_with('.') ? name.substr(name.find('.') + 1) : "";
    const auto at =
        std::string_view(node.span.file->text).substr(node.span.offset, node.span.length).find("{{" + name);
    report_error_at(
        at == std::string::npos ? node.span : Span{node.span.file, node.span.offset + at, name.size() + 4},
        fmt::format("{{{{{}}}}} has no value here", name), suggestion(name, choices));
  }
}

std::optional<std::string> Table::pattern(std::string_view key) {
  if (has(key)) check_placeholders(*find(key));
  return text(key);
}

std::optional<std::string> Table::json(std::string_view key) {
  if (!has(key)) return std::nullopt;
  check_placeholders(*find(key));
  return find(key)->json();
}

Pairs Table::pattern_pairs(std::string_view key) {
  if (has(key)) check_placeholders(*find(key));
  return pairs(key);
}

Pairs Table::headers(bool answers_head) {
  if (has("headers")) check_placeholders(*find("headers"));
  Pairs found = pairs("headers", true);
  for (const auto& [name, value] : found) {
    const Node& node = *find("headers")->find(name);
    if (!is_header_name(name)) {
      report_error_at(node.key_span(), fmt::format(R"("{}" cannot be the name of a header)", name),
                      "use letters, digits and hyphens");
    } else if (answers_head && iequals(name, "Content-Length")) {
      if (!is_single(node) || !is_digits(value))
        report_error_at(node.span, "Content-Length is a number of bytes", "write one such as 1024");
    } else if (iequals(name, "Content-Length") || iequals(name, "Transfer-Encoding")) {
      report_error_at(node.key_span(), fmt::format("{} is worked out from the body", name),
                      R"(leave it out; for a body that falls short, use a "truncate" fault)");
    } else if (escape(value, Escaping::header) != value) {
      report_error_at(node.span, "a header cannot hold a line break or a control character",
                      "write its value on one line");
    }
  }
  return found;
}

std::optional<Reply> Table::reply(bool answers_head) {
  at_most_one_of({"json", "body"});
  if (!has("json") && !has("body") && !has("headers")) return std::nullopt;
  Reply found{.headers = headers(answers_head),
              .body = has("json") ? *json("json") : pattern("body").value_or("")};
  if ((has("json") || has("body")) && !find_header(found.headers, "Content-Type")) {
    // TOML has no null, so JSON that needs one is written as a body.
    const bool is_json = has("json") || parse_json(found.body).value_or(nullptr).is_structured();
    found.headers.emplace_back("Content-Type", is_json ? "application/json" : "text/plain; charset=utf-8");
  }
  return found;
}

}  // namespace brownout
