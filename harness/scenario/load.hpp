#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/scenario/scenario.hpp"
#include "harness/scenario/toml/errors.hpp"

namespace brownout {

/// A scenario file, or text that stands for one.
struct Document {
  std::filesystem::path path;
  std::optional<std::string> text;
};

/// Keys that the command line sets for every scenario.
struct Overrides {
  std::vector<std::string> skip;
  std::optional<Duration> time_limit;
  std::optional<std::uint64_t> seed;
  std::optional<ClockKind> clock;
  std::vector<std::string> files;  ///< "shared", "private" or folders
  std::string setup;
  std::string observe;
  std::vector<std::string> allow_hosts;
  bool real_writes = false;

  /// Throws BadInput if a check to skip is neither built in nor one of theirs.
  void check_against(std::span<const Scenario> scenarios) const;
};

/// Included files by their paths, for a command that loads many scenarios around the same ones.
using ParsedFiles = std::map<std::filesystem::path, std::shared_ptr<const Node>>;

struct LoadOptions {
  std::optional<CommandLine> command;  ///< replaces the subject's

  bool needs_subject = false;
  Overrides overrides;
  std::filesystem::path passed_over;  ///< a file that is no scenario, whatever is left in it
  std::shared_ptr<ParsedFiles> parsed = std::make_shared<ParsedFiles>();
  bool is_for_search = false;
  std::vector<std::string> url_variables;  ///< further ones that get the first upstream's URL
  bool catches_all_beside_api = false;     ///< an agent's tools may go to the same upstream as its model
};

/// Nothing if it has problems.
std::optional<Scenario> load_scenario(const Document& document, const LoadOptions& options,
                                      ScenarioErrors& errors);
/// Throws BadScenarios.
Scenario load_scenario(const Document& document, const LoadOptions& options = {});

/// The scenarios in these files and folders, in the order of their paths. Throws BadScenarios, with the
/// problems of them all.
std::vector<Scenario> load_scenarios(const std::vector<std::string>& paths, const LoadOptions& options);

/// Text with only [[fault]] tables, for upstreams that are known already. Throws BadScenarios.
std::vector<FaultRule> load_faults(const Document& document, const MockSpec& mocks);

/// What one run under `serve` has in place of its scenario's own.
struct RunSettings {
  std::vector<FaultRule> faults;
  Expectations expect;
};

/// Text with only [[fault]] tables, which replace the scenario's, and [expect], whose keys are laid over its
/// own. Throws BadScenarios.
RunSettings load_run_settings(const Document& document, const Scenario& scenario);

}  // namespace brownout
