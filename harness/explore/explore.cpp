#include "harness/explore/explore.hpp"

#include <algorithm>

#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/duration_text.hpp"
#include "core/base/read_file.hpp"
#include "harness/checks/score.hpp"
#include "harness/explore/shrink.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/healthy.hpp"
#include "harness/run/scenario_secrets.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/load.hpp"
#include "harness/scenario/toml/writer.hpp"
#include "reports/files.hpp"
#include "reports/overview.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature =
    "# Found by brownout explore, which replaces this file when it runs again.";

/// The file's own upstreams and policy, without what it says of one particular course of events.
std::string heading_for(const fs::path& explored) {
  return fmt::format(R"(reference = true
include = [{}]
without = ["fault", "repeat", "description", "expect.min_rate", "expect.within", "expect.output_contains",
           "expect.requests", "expect.effects", "expect.status"]
)",
                     toml_string(explored.string()));
}

/// From `folder` if it lies within that, so that the two can be moved together.
fs::path relative_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder);
  return path.is_absolute() && !relative.empty() && *relative.begin() != ".." ? relative : path;
}

/// The file names its own subject, so only one from the command line has to be written down.
std::string subject_for(const ExploreTarget& target, const Scenario& scenario, const Secrets& secrets) {
  if (!target.command) return "";
  const auto* service = std::get_if<ServiceSpec>(&scenario.subject);
  const ProgramSpec& program = *program_of(scenario.subject);
  const fs::path cwd = relative_within(program.cwd.empty() ? "." : program.cwd, fs::current_path());
  std::vector<std::string> words;
  for (const auto& word : target.command->words) {
    const fs::path relative = relative_within(word, fs::weakly_canonical(fs::absolute(cwd)));
    // A script for the shell would not come through as it was.
    const bool names_a_file = relative != word && word.find(' ') == std::string::npos;
    words.push_back(toml_string(secrets.scrub(names_a_file ? "./" + relative.string() : word)));
  }
  return fmt::format("\n[subject]\n{} = [{}]\ncwd = {}\n", service ? "service" : "command",
                     fmt::join(words, ", "), toml_string(cwd.string()));
}

bool is_earlier_finding(const fs::path& file) {
  constexpr std::size_t most_bytes = 1 << 20;
  try {
    return read_file(file, most_bytes).starts_with(fmt::format("{}\n", signature));
  } catch (const BadInput&) {
    return false;
  }
}

void remove_earlier_findings(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_regular_file() && is_earlier_finding(entry.path())) fs::remove(entry.path());
  }
}

class Findings {
 public:
  Findings(const ExploreTarget& target, const Scenario& base, const RunOptions& options, Trials& trials,
           Results& results)
      : target_(target), base_(base), options_(options), trials_(trials), results_(results) {}

  /// The number of the finding, or 0 if the failure did not happen again.
  int confirm(const FailureGroup& group, const Schedule& schedule) {
    Finding finding{.file = file_for(group, schedule).string(), .runs = group.runs, .failure = group.failure};
    finding.faults = described(schedule);
    const auto name = fmt::format("{}", fmt::join(finding.faults, ", and "));
    const Scenario scenario =
        load_scenario({finding.file, text_of(name, schedule, "")}, {.command = target_.command});
    const auto seed = options_.seed.value_or(base_.seed);
    std::vector<RunRecord> records;
    const ClockKind clock = options_.clock.value_or(base_.clock);
    ReferenceRuns& references = trials_.references_for(schedule);
    records.push_back(run_once(scenario, clock, seed, 0, references.reference().get()));
    FurtherRuns further(scenario, clock, seed, references);
    Secrets secrets = secrets_of(scenario);
    secrets.learn(records.front().seen.secrets);
    ScenarioResult result =
        verdict_on(scenario, std::move(records), seed, options_.reproduce(scenario, seed), {&further});
    if (result.verdict != Verdict::fail || trial_of(result, scenario, {}).failure != group.failure) {
      results_.exploration->unconfirmed_seen.push_back(
          fmt::format("When {}: {}.", fmt::join(described(group.first), ", and "), group.seen));
      return 0;
    }

    write_whole(finding.file, text_of(name, schedule, subject_for(target_, scenario, secrets)));
    const auto is_secret = [&](const std::string& word) { return secrets.scrub(word) != word; };
    if (target_.command && std::ranges::any_of(target_.command->words, is_secret)) {
      result.warnings.emplace_back(
          "a credential in the command was left out of this file, so run it with the command after --");
    }
    for (const auto& check : result.checks) {
      if (check.status == Status::fail) finding.checks.push_back(check.id);
    }
    finding.sentence = fmt::format("When {}: {}.", name, troubled_checks(result).front()->seen);
    finding.scenario = static_cast<int>(results_.scenarios.size());
    results_.scenarios.push_back(std::move(result));
    results_.exploration->findings.push_back(std::move(finding));
    return static_cast<int>(results_.exploration->findings.size());
  }

 private:
  std::vector<std::string> described(const Schedule& schedule) const {
    std::vector<std::string> faults;
    for (const auto& injection : schedule) faults.push_back(describe(injection, base_.mocks));
    return faults;
  }

  fs::path file_for(const FailureGroup& group, const Schedule& schedule) const {
    constexpr std::size_t longest = 150;
    std::string stem = group.failure.substr(0, group.failure.find(':'));
    for (const auto& injection : schedule)
      stem += fmt::format("-{}-{}", base_.mocks.routes[injection.route].name,
                          request_faults()[injection.fault].name);
    std::ranges::replace_if(stem, [](char c) { return c == '.' || c == '/'; }, '_');
    if (stem.size() > longest) stem = token(digest(stem));
    fs::path file = target_.found / (stem + ".toml");
    for (int number = 2; fs::exists(file); ++number)
      file = target_.found / fmt::format("{}-{}.toml", stem, number);
    return file;
  }

  std::string text_of(const std::string& name, const Schedule& schedule, const std::string& subject) const {
    std::string text =
        fmt::format("{}\nname = {}\nseed = {}\npaths_from = {}\n{}", signature, toml_string(name),
                    options_.seed.value_or(base_.seed),
                    toml_string(fs::relative(fs::current_path(), fs::absolute(target_.found)).string()),
                    heading_for(relative_within(target_.file, fs::current_path())));
    if (target_.overrides.time_limit)
      text += fmt::format("time_limit = {}\n", toml_string(duration_to_toml(*target_.overrides.time_limit)));
    for (const auto& injection : schedule) {
      // Once the bug is fixed, the request that a later fault waits for may never come.
      text += "\n" + fault_text(injection, base_.mocks) +
              (&injection == schedule.data() ? "" : "optional = true\n");
    }
    if (calls_for(schedule) != 0) text += fmt::format("\n[load]\ncalls = {}\n", calls_for(schedule));
    text += subject + "\n[expect]\noutcome = \"any\"\n";
    if (target_.overrides.skip.empty()) return text;
    return text +
           toml_document({{"skip", boost::json::array(base_.expect.skip.begin(), base_.expect.skip.end())}});
  }

  const ExploreTarget& target_;
  const Scenario& base_;
  const RunOptions& options_;
  Trials& trials_;
  Results& results_;
};

void confirm_all(const std::vector<FailureGroup>& groups, Findings& findings, Trials& trials,
                 Exploration& exploration, Progress& progress) {
  std::vector<int> numbers(groups.size() + 1);
  try {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      progress.status(fmt::format("shrinking {} of {}", i + 1, groups.size()));
      numbers[i + 1] = findings.confirm(groups[i], shrink(groups[i], trials));
    }
  } catch (const Interrupted&) {
    exploration.stopped_by = "an interrupt";
  }
  exploration.unconfirmed = static_cast<int>(groups.size() - exploration.findings.size());
  for (auto& cell : exploration.grid) cell.finding = numbers[cell.finding];
}

}  // namespace

Results explore(const ExploreTarget& target, const SearchLimits& limits, const RunOptions& options,
                Progress& progress) {
  const auto began = std::chrono::steady_clock::now();
  // On its own first, so that its errors are told as its own.
  const auto source_digest =
      load_scenario({target.file}, {.command = target.command, .needs_subject = true}).source_digest;
  const auto text = fmt::format("name = \"No fault\"\n{}expect.outcome = [\"success\", \"degraded\"]\n",
                                heading_for(fs::absolute(target.file).lexically_normal()));
  Scenario scenario = load_scenario({target.file.string() + " with no fault", text},
                                    {.command = target.command, .overrides = target.overrides});
  target.overrides.check_against({&scenario, 1});
  scenario.file = target.file.string();
  Results results{.seed = options.seed.value_or(scenario.seed)};
  ReferenceRuns references(scenario, options.clock.value_or(scenario.clock), results.seed);
  results.scenarios.push_back(
      run_healthy(scenario, references, options, "Exploring starts from a run that works."));
  const ScenarioResult& healthy = results.scenarios.front();

  scenario.expect.outcomes.clear();
  const ClockKind clock =
      healthy.clock_note.empty() ? options.clock.value_or(scenario.clock) : ClockKind::real;
  Trials trials(scenario, clock, results.seed, scenario.runs_alone() ? 1 : options.jobs, references);
  SearchOutcome outcome = search(trial_of(healthy, scenario, {}), limits, trials, progress);
  results.exploration = std::move(outcome.exploration);
  // What is found from one finding includes that one.
  if (fs::weakly_canonical(target.file).parent_path() != fs::weakly_canonical(target.found))
    remove_earlier_findings(target.found);
  Findings findings(target, scenario, options, trials, results);
  confirm_all(outcome.groups, findings, trials, *results.exploration, progress);
  results.shard = limits.shard;
  if (results.shard) {
    results.shard->suite =
        token(mix(mix(results.seed, limits.depth),
                  mix(source_digest, (limits.late_commits ? 1 : 0) + (limits.thorough ? 2 : 0))));
    results.shard->positions.resize(results.scenarios.size());
  }
  results.interrupted = interrupt_asked();
  results.wall = std::chrono::steady_clock::now() - began;
  score(results);
  return results;
}

}  // namespace brownout
