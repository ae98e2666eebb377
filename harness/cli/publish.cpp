#include "harness/cli/publish.hpp"

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "reports/annotations.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// Whether it was saved.
bool save_baseline(const Results& results, const std::string& file, Console& console) {
  const std::string obstacle = baseline_obstacle(results);
  if (obstacle.empty()) write_whole(file, render_json(results));
  console.say(escape_terminal(obstacle.empty() ? "Baseline saved: " + file
                                               : fmt::format("Baseline not saved: {}.", obstacle)) +
              "\n");
  return obstacle.empty();
}

bool in_github_actions() {
  const char* value = std::getenv("GITHUB_ACTIONS");
  return value && std::string_view(value) == "true";
}

}  // namespace

ExitCode publish_results(const Suite& suite, const Arguments& arguments, Console& console) {
  const Results& results = suite.results;
  try {
    write_reports(results, arguments.out);
  } catch (const std::system_error&) {
    console.say(render_summary(results, "", console.style()));
    throw;
  }
  if (in_github_actions()) console.say(render_annotations(results));
  console.say(render_summary(results, (fs::path(arguments.out) / "index.html").string(), console.style()));
  const bool refused =
      !arguments.save_baseline.empty() && !save_baseline(results, arguments.save_baseline, console);
  if (suite.own_failure) return ExitCode::own_failure;
  if (results.verdict == Verdict::error) return ExitCode::bad_input;
  return results.gate.passed && !refused ? ExitCode::passed : ExitCode::gate_failed;
}

}  // namespace brownout
