#include "harness/cli/publish.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "harness/gate/accepted.hpp"
#include "harness/gate/baseline.hpp"
#include "harness/gate/load_results.hpp"
#include "reports/annotations.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// What was there, unless it is damaged or not there.
std::optional<Results> earlier_baseline(const std::string& file) {
  try {
    return load_results(file);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

/// Whether it was saved.
bool save_baseline(const Results& results, const Arguments& arguments, Console& console) {
  const std::string& file = arguments.save_baseline;
  std::string obstacle = baseline_obstacle(results);
  // The next run would pass with the same failures.
  if (obstacle.empty() && !results.gate.passed && is_same_file(file, arguments.baseline))
    obstacle = "the gate broke against it. To record these failures as known, leave --baseline out";
  if (!obstacle.empty()) {
    console.say(escape_terminal(fmt::format("Baseline not saved: {}.", obstacle)) + "\n");
    return false;
  }
  const auto earlier = earlier_baseline(file);
  Results whole = earlier ? updated_baseline(*earlier, results) : results;
  const std::size_t kept = whole.scenarios.size() - results.scenarios.size();
  if (kept > 0) apply_gate(whole, {});
  write_whole(file, render_json(whole));
  const auto remark =
      kept == 0 ? "" : fmt::format(" (it keeps {} that did not run)", counted(kept, "scenario"));
  console.say(escape_terminal("Baseline saved: " + file + remark) + "\n");
  return true;
}

void save_accepted(const Results& results, const std::string& file, Console& console) {
  if (results.interrupted) return console.say("Accepted list not saved: the run was interrupted.\n");
  const AcceptedList list = updated_list(fs::exists(file) ? load_accepted(file) : AcceptedList(), results);
  write_whole(file, render_accepted(list));
  const auto added = std::ranges::count(list.entries, "", &AcceptedEntry::place);
  const auto remark = added == 0 ? "" : fmt::format(". Write a reason for {} of them", added);
  console.say(escape_terminal(fmt::format("Accepted list saved: {}, with {}{}.", file,
                                          counted(list.entries.size(), "failure"), remark)) +
              "\n");
}

/// GitHub drops the place of an annotation unless it is a file of the checkout.
std::string in_workspace(const std::string& file) {
  const char* workspace = std::getenv("GITHUB_WORKSPACE");
  std::error_code ignored;
  const fs::path relative = fs::relative(file, workspace && *workspace != '\0' ? workspace : ".", ignored);
  return fs::is_regular_file(file, ignored) && !relative.empty() && *relative.begin() != ".."
             ? relative.string()
             : "";
}

bool in_github_actions() {
  const char* value = std::getenv("GITHUB_ACTIONS");
  return value && std::string_view(value) == "true";
}

}  // namespace

ExitCode publish_results(Suite suite, const Arguments& arguments, Console& console) {
  Results& results = suite.results;
  // Results that are only rendered again keep their own.
  if (arguments.subcommand != report_command) results.date = day_text(GateOptions{}.today);
  try {
    write_reports(results, arguments.out);
  } catch (const std::system_error&) {
    console.say(render_summary(results, "", console.style()));
    throw;
  }
  if (in_github_actions()) console.say(render_annotations(results, in_workspace));
  console.say(render_summary(results, (fs::path(arguments.out) / "index.html").string(), console.style()));
  const bool refused = !arguments.save_baseline.empty() && !save_baseline(results, arguments, console);
  if (!arguments.save_accepted.empty()) save_accepted(results, arguments.save_accepted, console);
  if (suite.own_failure) return ExitCode::own_failure;
  if (results.verdict == Verdict::error) return ExitCode::bad_input;
  return results.gate.passed && !refused ? ExitCode::passed : ExitCode::gate_failed;
}

ExitCode publish_interrupted(const Arguments& arguments, Console& console) {
  Suite nothing{{.seed = arguments.overrides.seed.value_or(0), .interrupted = true}};
  apply_gate(nothing.results, {});
  return publish_results(std::move(nothing), arguments, console);
}

}  // namespace brownout
