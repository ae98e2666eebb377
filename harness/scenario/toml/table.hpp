#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/scenario/toml/errors.hpp"
#include "harness/scenario/toml/node.hpp"
#include "mocks/faults/settings.hpp"

namespace brownout {

/// The placeholders that may stand in some place. One that ends in a dot may be followed by anything.
using Placeholders = std::vector<std::string>;

/// "did you mean ...?", or else the first of the choices.
std::string suggestion(std::string_view word, std::span<const std::string> choices);

/// Reads one table of a file, and reports what is wrong in it.
class Table final : public Settings {
 public:
  /// `label` is how messages call it: "[expect]", "a route".
  Table(const Node& node, std::string label, ScenarioErrors& errors, const Placeholders* allowed = nullptr)
      : node_(node), label_(std::move(label)), errors_(errors), allowed_(allowed) {}

  bool has(std::string_view key) override { return find(key) != nullptr; }
  bool is_table(std::string_view key) override;
  std::optional<bool> flag(std::string_view key) override;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most) override;
  std::optional<double> number(std::string_view key, double least, double most) override;
  std::optional<std::string> text(std::string_view key) override;
  std::vector<std::string> texts(std::string_view key) override;
  std::vector<std::int64_t> ordinals(std::string_view key, std::int64_t most) override;
  std::optional<std::size_t> choice(std::string_view key, std::span<const std::string_view> names) override;
  std::optional<Duration> duration(std::string_view key) override;
  std::optional<std::array<Duration, 2>> duration_range(std::string_view key) override;
  Pairs pairs(std::string_view key) override { return pairs(key, false); }
  std::optional<Reply> reply() override { return reply(false); }
  void report_error(std::string_view key, std::string problem, std::string advice) override;

  const Node& node() const { return node_; }
  /// Marks the key as known.
  const Node* find(std::string_view key);
  /// The items of a list, or a single value as the only one.
  std::vector<const Node*> items(std::string_view key);
  std::optional<int> count(std::string_view key, int least, int most);
  /// A duration that is more than nothing.
  std::optional<Duration> length(std::string_view key);
  /// Text, JSON and pairs whose placeholders are checked.
  std::optional<std::string> pattern(std::string_view key);
  std::optional<std::string> json(std::string_view key);
  Pairs pattern_pairs(std::string_view key);
  /// A reply to HEAD has no body, so it may state a length.
  Pairs headers(bool answers_head = false);
  std::optional<Reply> reply(bool answers_head);

  /// Reads a table within this one, and then reports its unknown keys.
  void within(std::string_view key, const std::function<void(Table&)>& read);
  void within(const Node& node, std::string label, const std::function<void(Table&)>& read);
  /// Reports all but the first of these keys, of which there may be one.
  void at_most_one_of(std::initializer_list<std::string_view> keys);
  /// Reports the keys that nobody asked for.
  void finish();
  /// Keeps `finish` quiet, where one error makes the meaning of the other keys unknown.
  void give_up() { given_up_ = true; }
  const Placeholders* allowed() const { return allowed_; }
  void allow(const Placeholders* allowed) { allowed_ = allowed; }

  // The same readers, for a value that is an item of a list. `what` names it in messages.
  std::optional<std::string> text_of(const Node& node, std::string_view what);
  std::optional<std::int64_t> integer_of(const Node& node, std::string_view what, std::int64_t least,
                                         std::int64_t most);
  std::optional<double> number_of(const Node& node, std::string_view what, double least, double most);
  std::optional<Duration> duration_of(const Node& node, std::string_view what);
  std::optional<std::size_t> choice_of(const Node& node, std::string_view what,
                                       std::span<const std::string_view> names);
  void check_placeholders(const Node& node);
  void report_error_at(const Span& span, const std::string& problem, const std::string& advice) {
    errors_.add(span, problem, advice);
  }

 private:
  Pairs pairs(std::string_view key, bool names_may_repeat);
  const Node& node_;
  std::string label_;
  ScenarioErrors& errors_;
  const Placeholders* allowed_;
  std::vector<std::string> known_;
  bool given_up_ = false;
};

}  // namespace brownout
