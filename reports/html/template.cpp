#include "reports/html/template.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <stdexcept>

#include <fmt/format.h>

#include "reports/escaping.hpp"

namespace brownout {
std::span<const std::pair<std::string_view, std::string_view>> report_assets();
}

namespace brownout::html {
namespace {

/// Literal text, and the tag that follows it.
struct Node {
  std::string text;
  char sigil = 0;  ///< '#', '^', '>', or 0 for a value
  std::string_view name;
  std::vector<Node> inside;
};

/// A template's indentation would be a fifth of a large page.
std::string without_indentation(std::string_view text) {
  std::string out;
  for (const char symbol : text) {
    if (symbol != ' ' || out.empty() || out.back() != '\n') out += symbol;
  }
  return out;
}

/// Consumes `source` up to the tag that closes `section`, or to its end if there is no section.
std::vector<Node> parse_nodes(std::string_view& source, std::string_view section) {
  std::vector<Node> nodes;
  for (std::size_t open = 0; (open = source.find("{{")) != std::string_view::npos;) {
    const std::size_t close = source.find("}}", open);
    if (close == std::string_view::npos) throw std::logic_error{"a template has an unfinished tag"};
    Node& node = nodes.emplace_back(Node{without_indentation(source.substr(0, open))});
    const std::string_view tag = source.substr(open + 2, close - open - 2);
    source.remove_prefix(close + 2);
    if (tag.starts_with('/')) {
      if (tag.substr(1) != section) throw std::logic_error{fmt::format("a template has a stray {}", tag)};
      return nodes;
    }
    if (tag.find_first_of("#^>") == 0) node.sigil = tag.front();
    node.name = tag.substr(node.sigil == 0 ? 0 : 1);
    if (node.sigil == '#' || node.sigil == '^') node.inside = parse_nodes(source, node.name);
  }
  if (!section.empty()) throw std::logic_error{fmt::format("a template does not close {}", section)};
  nodes.push_back({without_indentation(source)});
  return nodes;
}

const std::vector<Node>& template_named(std::string_view file) {
  static const auto templates = [] {
    std::map<std::string_view, std::vector<Node>> parsed;
    for (auto [name, source] : report_assets()) parsed[name] = parse_nodes(source, {});
    return parsed;
  }();
  const auto found = templates.find(file);
  if (found == templates.end()) throw std::logic_error{fmt::format("there is no template {}", file)};
  return found->second;
}

struct Scope {
  const View* view;
  const Scope* outer;
};

const std::string& look_up(const Scope& innermost, std::string_view name) {
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    if (const Value* value = scope->view->value(name)) return value->html();
  }
  throw std::logic_error{fmt::format("a template needs a value for {}", name)};
}

void fill_nodes(std::string& out, const std::vector<Node>& nodes, const Scope& scope) {
  for (const Node& node : nodes) {
    out += node.text;
    if (node.name.empty()) continue;
    if (node.sigil == 0) {
      out += look_up(scope, node.name);
    } else if (node.sigil == '>') {
      fill_nodes(out, template_named(node.name), scope);
    } else if (const std::vector<View>* items = scope.view->items(node.name)) {
      if (node.sigil == '^') continue;
      for (const View& item : *items) fill_nodes(out, node.inside, {&item, &scope});
    } else {
      const Value* value = scope.view->value(node.name);
      const bool present = value != nullptr && !value->html().empty();
      if (present == (node.sigil == '#')) fill_nodes(out, node.inside, scope);
    }
  }
}

}  // namespace

Value::Value(std::string_view text) : html_{escape_markup(text)} {}

Value::Value(double number) : html_{fmt::format("{:.2f}", number)} {
  html_.erase(html_.find_last_not_of('0') + 1);
  if (html_.ends_with('.')) html_.pop_back();
}

void View::add(std::string_view name, View item) {
  const auto found = std::ranges::find(lists_, name, &List::name);
  List& list = found == lists_.end() ? lists_.emplace_back(List{name}) : *found;
  list.items.push_back(std::move(item));
}

const Value* View::value(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? nullptr : &found->value;
}

const std::vector<View>* View::items(std::string_view name) const {
  const auto found = std::ranges::find(lists_, name, &List::name);
  return found == lists_.end() ? nullptr : &found->items;
}

Markup render(std::string_view file, const View& view) {
  Markup markup;
  fill_nodes(markup.text_, template_named(file), {&view, nullptr});
  return markup;
}

}  // namespace brownout::html
