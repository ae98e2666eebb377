#include "harness/subjects/tools.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/process/run_tool.hpp"
#include "harness/subjects/launcher.hpp"

namespace brownout {
namespace {

ToolResult run_beside_subject(const ProgramSpec& program, SubjectContext& context, RunClock& clock) {
  Launcher launcher(context, Launcher::Role::tool);
  return run_tool(context.io, clock, launcher.launch(program, 0, 0), std::chrono::minutes{2});
}

std::string failure_of_tool(std::string_view key, const ToolResult& result) {
  const auto said = trimmed(result.output);
  return fmt::format("`{}` failed ({}){}{}", key,
                     result.exit ? result.exit->describe() : "it took more than two minutes",
                     said.empty() ? "" : ". Its output:\n", said);
}

}  // namespace

void run_setup(const ProgramSpec& setup, SubjectContext& context, RunClock& clock) {
  const ToolResult result = run_beside_subject(setup, context, clock);
  if (!result.exit || !result.exit->clean()) throw SubjectError(failure_of_tool("setup", result));
}

Observed run_observe(ProgramSpec observe, const Subject& subject, SubjectContext& context, RunClock& clock) {
  constexpr int not_found_by_shell = 127;
  subject.introduce_to(observe);
  const ToolResult result = run_beside_subject(observe, context, clock);
  if (result.exit && (!result.exit->not_started.empty() || result.exit->code == not_found_by_shell))
    throw SubjectError(failure_of_tool("observe", result));
  if (!result.exit || !result.exit->clean())
    return {.error = clip_middle(failure_of_tool("observe", result), 2000)};
  return {result.printed, result.printed ? "" : "`observe` printed over 1 MiB"};
}

}  // namespace brownout
