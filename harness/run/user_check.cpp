#include "harness/run/user_check.hpp"

#include <algorithm>

#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "harness/checks/score.hpp"
#include "harness/process/run_tool.hpp"

namespace brownout {
namespace {

struct CheckAnswer {
  Status status = Status::inconclusive;
  std::string reason;
};

CheckAnswer ask(const UserCheck& check, const CommandLine& command, const std::string& history,
                const RunFiles* files) {
  constexpr std::size_t longest_reason = 2000;
  Launch launch{command.words, inherited_environment(), check.cwd, history};
  if (command.shell) launch.arguments.insert(launch.arguments.begin(), {"sh", "-c"});
  if (files) {
    launch.environment["STATE_DIR"] = files->state();
    files->admit(launch);
  }
  boost::asio::io_context io;
  const auto [exit, output, printed] = run_tool(io, *real_clock(io), std::move(launch), check.timeout);
  const std::string said = clip_middle(trimmed(output), longest_reason);
  if (!exit) return {Status::inconclusive, "it took more than " + format_duration(check.timeout)};
  if (exit->clean()) return {Status::pass, said};
  if (exit->code == 1) return {Status::fail, said.empty() ? "it exited with 1, and gave no reason" : said};
  return {Status::inconclusive,
          said.empty() ? exit->describe() : fmt::format("{}: {}", exit->describe(), said)};
}

CheckResult run_user_check(const UserCheck& check, const std::string& history, const RunFiles* files) {
  CheckAnswer answer = ask(check, check.command, history, files);
  if (answer.status == Status::inconclusive) {
    const std::string trouble = "the check gave no verdict (" + answer.reason + ")";
    answer.reason = trouble;
    if (check.fallback) {
      answer = ask(check, *check.fallback, history, files);
      answer.reason = answer.status == Status::inconclusive
                          ? fmt::format("{}, nor did its fallback ({})", trouble, answer.reason)
                          : fmt::format("{} [from the fallback: {}]", answer.reason, trouble);
    }
  }
  const bool failed = answer.status == Status::fail;
  return {.id = check.id,
          .dimension = check.dimension,
          .status = answer.status,
          .title = "The scenario's own check passes",
          .message = std::move(answer.reason),
          .fix = failed ? "fix what the check's reason names." : ""};
}

}  // namespace

void add_user_checks(const Scenario& scenario, const Secrets& secrets, const RunFiles* files,
                     ScenarioResult& result) {
  if (scenario.checks.empty()) return;
  std::erase_if(result.checks, [&](const CheckResult& built_in) {
    return std::ranges::count(scenario.checks, built_in.id, &UserCheck::id) > 0;
  });
  score(result);
  const std::string history = render_history_json(result);
  for (const auto& check : scenario.checks) {
    const bool skipped = std::ranges::count(scenario.expect.skip, check.id) > 0;
    result.checks.push_back(
        skipped
            ? CheckResult{.id = check.id, .dimension = check.dimension, .message = "the scenario skips it"}
            : run_user_check(check, history, files));
    CheckResult& added = result.checks.back();
    added.message = secrets.scrub(added.message);
    if (added.status != Status::fail) continue;
    added.severity = Severity::defect;
    added.seen = added.message;
    added.failures.push_back({.message = added.message, .fix = added.fix});
  }
}

}  // namespace brownout
