#include "harness/scenario/load.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "harness/checks/check.hpp"
#include "harness/scenario/accepted_list.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "harness/scenario/toml/checked_source.hpp"
#include "harness/scenario/toml/includes.hpp"
#include "harness/scenario/toml/reader.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

void read_heading(Table& top, Scenario& scenario) {
  top.find("format");
  top.find("include");
  top.find("without");
  top.find("paths_from");
  scenario.name = top.text("name").value_or(fs::path(scenario.file).stem().string());
  scenario.description = top.text("description").value_or("");
  scenario.tags = top.texts("tags");
  scenario.plan.seed = top.integer("seed", 0, std::numeric_limits<std::int64_t>::max()).value_or(0);
  scenario.repeat = top.count("repeat", 1, 10'000).value_or(1);
  scenario.plan.clock = static_cast<ClockKind>(top.choice("clock", clock_names).value_or(0));
  scenario.plan.time_limit = top.length("time_limit");
  const Node* reference = top.find("reference");
  if (reference && !iequals(reference->text, "auto")) {
    const bool is_flag = iequals(reference->text, "true") || iequals(reference->text, "false");
    if (!is_flag)
      top.report_error("reference", "`reference` cannot be this", R"(write true, false or "auto")");
    scenario.reference = iequals(reference->text, "true") ? ReferenceUse::always : ReferenceUse::never;
  }
}

void check_as_a_whole(Table& top, const Scenario& scenario, const LoadOptions& options,
                      ScenarioErrors& errors) {
  constexpr std::int64_t most_calls = 1'000'000;
  if (std::int64_t{scenario.repeat} * scenario.plan.load.calls > most_calls) {
    top.report_error("repeat", "this makes more than 1,000,000 calls", "lower `repeat` or `load.calls`");
  }
  if (options.needs_subject && std::holds_alternative<std::monostate>(scenario.world->subject)) {
    errors.add(fs::path(scenario.file), "this scenario has nothing to test",
               "give a command after --, or add a [subject] or [[step]] tables. A file that is only "
               "included has a name that starts with _");
  }
}

std::uint64_t source_digest(const Node& root, const MockSpec& mocks) {
  std::uint64_t sum = digest(root.json());
  // Some come from files of their own.
  for (const auto& route : mocks.routes) {
    for (const auto& spec : route.replies) sum = digest(spec.reply.content(), sum);
  }
  return sum;
}

/// Hidden folders are passed over, and so is the found/ of a report, whose scenarios are meant to fail.
void search(const fs::path& folder, std::set<fs::path>& visited, std::vector<fs::path>& found) {
  if (!visited.insert(fs::canonical(folder)).second) return;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  for (const auto& entry : entries) {
    const auto name = entry.path().filename().string();
    if (name.starts_with('_') || name.starts_with('.')) continue;
    std::error_code ignored;
    if (!entry.is_directory(ignored)) {
      if (iequals(entry.path().extension().string(), ".toml") && !is_accepted_list(entry.path()))
        found.push_back(entry.path());
    } else if (name != "node_modules" && !(name == "found" && fs::exists(folder / "results.json"))) {
      search(entry.path(), visited, found);
    }
  }
}

std::vector<fs::path> scenario_files(const std::vector<std::string>& paths, ScenarioErrors& errors) {
  std::vector<fs::path> found;
  for (const fs::path path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      // Among others it comes from a pattern such as *.toml.
      if (!is_accepted_list(path)) {
        found.push_back(path);
      } else if (paths.size() == 1) {
        errors.add(path, "this is a list of accepted failures, and no scenario", "name it after --accepted");
      }
      continue;
    }
    const auto before = found.size();
    try {
      std::set<fs::path> visited;
      search(path, visited, found);
      if (found.size() == before)
        errors.add(path, "this folder has no scenarios",
                   "they are .toml files whose names do not start with _");
    } catch (const fs::filesystem_error& error) {
      errors.add(error.path1(), "cannot search this folder: " + error.code().message(), "");
    }
  }
  std::set<fs::path> seen;
  std::erase_if(found, [&](const fs::path& path) {
    return !seen.insert(fs::absolute(path).lexically_normal()).second;
  });
  return found;
}

void apply(const Overrides& overrides, Scenario& scenario) {
  Plan& plan = scenario.plan;
  if (overrides.time_limit) plan.time_limit = overrides.time_limit;
  plan.seed = overrides.seed.value_or(plan.seed);
  plan.clock = overrides.clock.value_or(plan.clock);
  for (const auto& id : overrides.skip) {
    if (std::ranges::count(scenario.expect.skip, id) == 0) scenario.expect.skip.push_back(id);
  }
}

}  // namespace

void Overrides::check_against(std::span<const Scenario> scenarios) const {
  std::vector<std::string> ids;
  for (const Check* check : all_checks()) ids.emplace_back(check->id);
  for (const auto& scenario : scenarios) {
    for (const auto& check : scenario.checks) ids.push_back(check.id);
  }
  for (const auto& id : skip) {
    if (std::ranges::count(ids, id) == 0)
      throw BadInput(fmt::format(R"(--skip cannot be "{}": {})", id, suggestion(id, ids)));
  }
}

std::optional<Scenario> load_scenario(const Document& document, const LoadOptions& options,
                                      ScenarioErrors& errors) {
  const auto before = errors.count();
  const auto root = read_with_includes(document, options, errors);
  if (!root) return std::nullopt;
  Table top(*root, "the scenario", errors);
  Scenario scenario{.file = document.path.string()};
  read_heading(top, scenario);
  const auto world = std::make_shared<World>();
  scenario.world = world;
  world->is_searched = options.is_for_search;
  world->allows_remote_writes = !options.is_for_search || options.overrides.real_writes;
  read_upstreams(top, options, *world);
  const Names names(world->mocks);
  scenario.plan.faults = read_faults(top, world->mocks, names);
  if (auto workflow = read_workflow(top, world->mocks, names)) world->subject = std::move(*workflow);
  read_subject(top, names, options, scenario, *world);
  read_expectations(top, names, scenario);
  if (const Node* expect = root->find("expect")) scenario.expect_table = std::make_shared<Node>(*expect);
  top.finish();
  apply(options.overrides, scenario);
  scenario.source_digest = source_digest(*root, scenario.world->mocks);
  if (errors.count() == before) check_as_a_whole(top, scenario, options, errors);
  return errors.count() == before ? std::optional(std::move(scenario)) : std::nullopt;
}

Scenario load_scenario(const Document& document, const LoadOptions& options) {
  ScenarioErrors errors;
  auto scenario = load_scenario(document, options, errors);
  errors.raise();
  return std::move(scenario).value();
}

std::vector<Scenario> load_scenarios(const std::vector<std::string>& paths, const LoadOptions& options) {
  ScenarioErrors errors;
  std::vector<Scenario> scenarios;
  for (const auto& file : scenario_files(paths, errors)) {
    std::error_code ignored;
    if (fs::equivalent(file, options.passed_over, ignored)) continue;
    if (auto scenario = load_scenario({file}, options, errors)) scenarios.push_back(std::move(*scenario));
  }
  errors.raise();
  if (scenarios.empty()) throw BadInput("there is no scenario among these files, only accepted failures");
  options.overrides.check_against(scenarios);
  return scenarios;
}

std::vector<FaultRule> load_faults(const Document& document, const MockSpec& mocks) {
  ScenarioErrors errors;
  std::vector<FaultRule> faults;
  const auto source = checked_source(document.path, document.text.value(), errors);
  if (const auto root = source ? parse_toml(source, errors) : std::nullopt) {
    Table top(*root, "a list of faults", errors);
    faults = read_faults(top, mocks, Names(mocks));
    top.finish();
  }
  errors.raise();
  return faults;
}

RunSettings load_run_settings(const Document& document, const Scenario& scenario) {
  ScenarioErrors errors;
  RunSettings settings{scenario.plan.faults, scenario.expect};
  const auto source = checked_source(document.path, document.text.value(), errors);
  if (auto root = source ? parse_toml(source, errors) : std::nullopt) {
    const bool has_expect = root->find("expect") != nullptr;
    if (has_expect && scenario.expect_table) merge_under(*root, {.items = {*scenario.expect_table}});
    Table top(*root, "the settings of a run", errors);
    const Names names(scenario.world->mocks);
    auto faults = read_faults(top, scenario.world->mocks, names);
    if (!has_expect || top.has("fault")) settings.faults = std::move(faults);
    if (top.find("expect")) {
      Scenario changed = scenario;
      changed.expect = {};
      read_expect(top, names, changed);
      settings.expect = std::move(changed.expect);
    }
    top.finish();
  }
  errors.raise();
  return settings;
}

}  // namespace brownout
