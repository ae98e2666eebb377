#include "harness/cli/conclusion.hpp"

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/scenario/source_text.hpp"
#include "mocks/template.hpp"
#include "reports/annotations.hpp"
#include "reports/files.hpp"
#include "reports/json.hpp"
#include "reports/text.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// Whether it was saved.
bool save_baseline(const Results& results, const std::string& file, Console& console) {
  const std::string obstacle = unfit_for_baseline(results);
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

Results load_results(const std::string& file) {
  constexpr std::size_t most_bytes = std::size_t{2} << 30;
  try {
    return read_results(as_plain_utf8(read_bytes(file, most_bytes)));
  } catch (const std::runtime_error& error) {
    throw BadInput(fmt::format("cannot read {}: {}", file, error.what()));
  }
}

GateOptions prepare_gate(const Arguments& arguments) {
  GateOptions gate{arguments.thresholds};
  if (!arguments.save_baseline.empty() && arguments.selection.shard) {
    throw BadInput(
        "one shard is not a baseline. Merge them all first: brownout report RESULTS... --save-baseline FILE");
  }
  try {
    if (!arguments.baseline.empty()) gate.baseline = load_results(arguments.baseline);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("the baseline is of no use: {}\nTo record it again, run the same command with "
                    "--save-baseline {} in place of --baseline.",
                    error.what(), escape(arguments.baseline, Place::shell)));
  }
  std::error_code error;
  fs::create_directories(arguments.out, error);
  if (error == std::errc::not_a_directory || error == std::errc::file_exists)
    throw BadInput(fmt::format("--out {} is not a folder", arguments.out));
  if (error) throw std::system_error(error, "cannot make the folder " + arguments.out);
  return gate;
}

std::string command_again(std::vector<std::string> words, const Arguments& arguments, std::uint64_t seed) {
  words.insert(words.end(), {"--seed", std::to_string(seed)});
  if (arguments.run.clock) words.insert(words.end(), {"--clock", std::string(name_of(*arguments.run.clock))});
  if (arguments.command) {
    words.emplace_back("--");
    words.insert(words.end(), arguments.command->words.begin(), arguments.command->words.end());
  }
  for (auto& word : words) word = escape(word, Place::shell);
  return fmt::format("brownout {}", fmt::join(words, " "));
}

Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, const RunOptions& options,
                   Console& console) {
  Selected selected = select(std::move(scenarios), arguments.selection);
  console.fit(selected.scenarios);
  Suite suite = run_suite(selected.scenarios, options, console);
  suite.results.left_out = std::move(selected.left_out);
  suite.results.shard = std::move(selected.shard);
  if (suite.results.shard && options.seed) suite.results.shard->suite += fmt::format("-{}", *options.seed);
  return suite;
}

ExitCode conclude(const Suite& suite, const Arguments& arguments, Console& console) {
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
