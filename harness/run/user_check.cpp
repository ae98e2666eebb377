#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "harness/run/tool.hpp"
#include "harness/run/verdict.hpp"
#include "mocks/spelling.hpp"
#include "reports/text.hpp"

namespace brownout {
namespace {

struct Opinion {
  Status status = Status::inconclusive;
  std::string reason;
};

Opinion ask(const UserCheck& check, const CommandLine& command, const std::string& history) {
  constexpr std::size_t longest_reason = 2000;
  Launch launch{command.words, inherited_environment(), check.cwd, history};
  if (command.shell) launch.arguments.insert(launch.arguments.begin(), {"sh", "-c"});
  boost::asio::io_context io;
  const auto [exit, output] = run_tool(io, *real_clock(io), std::move(launch), check.timeout);
  const std::string said = clip_middle(trimmed(output), longest_reason);
  if (!exit) return {Status::inconclusive, "it took more than " + show(check.timeout)};
  if (exit->clean()) return {Status::pass, said};
  if (exit->code == 1) return {Status::fail, said.empty() ? "it exited with 1, and gave no reason" : said};
  return {Status::inconclusive,
          said.empty() ? exit->describe() : fmt::format("{}: {}", exit->describe(), said)};
}

}  // namespace

CheckResult run_user_check(const UserCheck& check, const std::string& history) {
  Opinion opinion = ask(check, check.command, history);
  if (opinion.status == Status::inconclusive) {
    const std::string trouble = "the check gave no verdict (" + opinion.reason + ")";
    opinion.reason = trouble;
    if (check.fallback) {
      opinion = ask(check, *check.fallback, history);
      opinion.reason = opinion.status == Status::inconclusive
                           ? fmt::format("{}, nor did its fallback ({})", trouble, opinion.reason)
                           : fmt::format("{} [from the fallback: {}]", opinion.reason, trouble);
    }
  }
  const bool failed = opinion.status == Status::fail;
  return {.id = check.id,
          .dimension = check.dimension,
          .status = opinion.status,
          .title = "The scenario's own check passes",
          .message = std::move(opinion.reason),
          .fix = failed ? "mend what the check's reason names." : ""};
}

}  // namespace brownout
