#include <fmt/format.h>

#include "harness/scenario/sections/sections.hpp"

namespace brownout {

bool is_name(std::string_view text) {
  const auto odd = [](unsigned char c) { return c < 0x80 && !std::isalnum(c) && c != '_' && c != '-'; };
  return !text.empty() && std::ranges::none_of(text, odd);
}

void each_named(Table& parent, const Node* table, std::string_view label,
                const std::function<void(const Node&)>& visit) {
  if (!table) return;
  parent.within(*table, std::string(label), [&](Table& named) {
    named.give_up();
    for (const auto& entry : named.node().items) {
      if (!entry.is(Node::Kind::table)) {
        parent.report_error_at(entry.key_span(),
                               fmt::format("`{}` stands where {} needs a name", entry.key, label),
                               "the headers are [upstream.NAME], [process.NAME] and [route.UPSTREAM.NAME]");
      } else if (!is_name(entry.key)) {
        parent.report_error_at(entry.key_span(), fmt::format(R"("{}" cannot be a name)", entry.key),
                               "use letters, digits, _ and -");
      } else {
        visit(entry);
      }
    }
  });
}

Names::Names(const MockSpec& mocks) {
  const auto add_address = [this](const std::string& upstream) {
    for (const auto* part : {".url", ".host", ".port"}) placeholders_.push_back(upstream + part);
  };
  for (std::size_t i = 0; i < mocks.upstreams.size(); ++i) {
    targets_[mocks.upstreams[i].name] = {i};
    add_address(mocks.upstreams[i].name);
  }
  if (mocks.upstreams.size() == 1 && !targets_.contains("upstream")) add_address("upstream");
  for (std::size_t i = 0; i < mocks.routes.size(); ++i)
    targets_[mocks.routes[i].name] = {mocks.routes[i].upstream, i};
}

std::optional<Names::Target> Names::target(Table& table, std::string_view name, const Span& where) const {
  if (const auto found = targets_.find(name); found != targets_.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(targets_.size());
  for (const auto& [other, ignored] : targets_) known.push_back(other);
  table.report_error_at(where, fmt::format(R"(there is no route or upstream "{}")", name),
                        suggestion(name, known));
  return std::nullopt;
}

std::optional<std::size_t> Names::route(Table& table, const Node& name) const {
  const auto text = table.text_of(name, name.key.empty() ? "route" : name.key);
  const auto found = text ? target(table, *text, name.span) : std::nullopt;
  if (!found) return std::nullopt;
  if (!found->route) {
    const auto first = targets_.lower_bound(*text + ".");
    table.report_error_at(
        name.span, fmt::format(R"("{}" is an upstream, and a route is needed here)", *text),
        first == targets_.end() ? "" : fmt::format(R"(name one of its routes, such as "{}")", first->first));
  }
  return found->route;
}

std::optional<std::size_t> Names::route(Table& table, std::string_view key) const {
  return table.has(key) ? route(table, *table.find(key)) : std::nullopt;
}

Placeholders Names::in_reply(const std::vector<std::string>& parameters) const {
  Placeholders all = placeholders_;
  all.insert(all.end(), {"id", "request.target", "request.path", "query.", "header.", "json.", "form."});
  for (const auto& parameter : parameters) all.push_back("path." + parameter);
  return all;
}

}  // namespace brownout
