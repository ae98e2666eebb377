#include "harness/run/selection.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/bad_input.hpp"
#include "core/base/random.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

bool is_selected(const Scenario& scenario, const Selection& selection) {
  const auto names = lower(scenario.name + "\n" + std::filesystem::path(scenario.file).filename().string());
  const auto in_name = [&](const std::string& text) { return names.find(lower(text)) != std::string::npos; };
  const auto among_tags = [&](const std::string& tag) {
    return std::ranges::any_of(scenario.tags, [&](const std::string& own) { return iequals(own, tag); });
  };
  return (selection.filters.empty() || std::ranges::any_of(selection.filters, in_name)) &&
         (selection.tags.empty() || std::ranges::any_of(selection.tags, among_tags));
}

[[noreturn]] void refuse_selection(const std::vector<Scenario>& scenarios) {
  std::string names;
  for (const auto& scenario : scenarios) {
    names += "\n  " + scenario.name +
             (scenario.tags.empty() ? "" : fmt::format("  [{}]", fmt::join(scenario.tags, ", ")));
  }
  throw BadInput("no scenario matches --filter and --tag. These are the names, with their tags:" + names);
}

std::vector<std::string> idle_selectors(const std::vector<Scenario>& scenarios, const Selection& selection) {
  std::vector<std::string> warnings;
  const auto try_out = [&](std::string_view option, const std::string& text, const Selection& alone) {
    if (std::ranges::none_of(scenarios,
                             [&](const Scenario& scenario) { return is_selected(scenario, alone); }))
      warnings.push_back(fmt::format(R"({} "{}" matches no scenario)", option, text));
  };
  for (const auto& filter : selection.filters) try_out("--filter", filter, {{filter}, selection.tags});
  for (const auto& tag : selection.tags) try_out("--tag", tag, {selection.filters, {tag}});
  return warnings;
}

}  // namespace

Selected select(std::vector<Scenario> scenarios, const Selection& selection) {
  const auto matches = [&](const Scenario& scenario) { return is_selected(scenario, selection); };
  if (std::ranges::none_of(scenarios, matches)) refuse_selection(scenarios);
  Selected selected{.shard = selection.shard, .warnings = idle_selectors(scenarios, selection)};
  // Without paths, since the shards may be checked out in different places.
  std::uint64_t suite = empty_digest;
  int position = 0;
  for (auto& scenario : scenarios) {
    const bool in_suite = matches(scenario);
    const bool mine =
        in_suite && (!selected.shard || position % selected.shard->count == selected.shard->index - 1);
    if (mine && selected.shard) selected.shard->positions.push_back(position);
    if (in_suite) {
      suite = mix(suite, digest(scenario.name, scenario.source_digest));
      ++position;
    }
    mine ? selected.scenarios.push_back(std::move(scenario)) : selected.left_out.push_back(scenario.file);
  }
  if (selected.shard) selected.shard->suite = token(suite);
  return selected;
}

}  // namespace brownout
