#include <algorithm>
#include <csignal>
#include <map>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/subjects/launcher.hpp"

namespace brownout {
namespace {

/// A shell tells of a command that it could not run, or that died, only through its exit code.
Exit decode_shell_exit(const Exit& exit, const Output& output, bool made_requests) {
  if ((exit.code == 126 || exit.code == 127) && !made_requests) {
    return {.not_started = fmt::format("the shell could not run the command: {}", trimmed(output.text()))};
  }
  constexpr std::array deaths{SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV};
  return std::ranges::count(deaths, exit.code - 128) > 0 ? Exit{.signal = exit.code - 128} : exit;
}

Call call_of(const ProgramSpec& program, const Exit& exit, const Output& output) {
  Call call{.detail = exit.describe(), .output = output.text(), .found = output.found()};
  if (exit.clean()) call.outcome = output.has(program.degraded_when) ? Outcome::degraded : Outcome::success;
  if (exit.signal != 0) call.ending = CallEnding::crashed;
  if (exit.signal == 0 && output.has(program.crashed_when)) {
    call.ending = CallEnding::crashed;
    call.detail += fmt::format(R"(, with "{}" in its output)", program.crashed_when);
  }
  return call;
}

class CommandSubject final : public Subject {
 public:
  CommandSubject(const CommandSpec& spec, SubjectContext& context)
      : program_(spec.program), context_(context), launcher_(context) {}

  void call(int number, std::size_t lane, Done done) override {
    running_.try_emplace(
        number, context_.io, &context_.clock, launcher_.launch(program_, lane, number),
        [this, number, done = std::move(done)](const Exit& exit) { done(conclude(number, exit)); });
  }

  void stop(int number) override { running_.at(number).stop(); }

 private:
  Call conclude(int number, Exit exit) {
    const auto process = running_.extract(number);
    const Output& output = process.mapped().output();
    const bool made_requests = context_.upstreams.last_activity() != Duration::zero();
    if (program_.command.shell) exit = decode_shell_exit(exit, output, made_requests);
    if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
    return call_of(program_, exit, output);
  }

  const ProgramSpec& program_;
  SubjectContext& context_;
  Launcher launcher_;
  std::map<int, Process> running_;
};

}  // namespace

std::unique_ptr<Subject> command_subject(const CommandSpec& spec, SubjectContext& context) {
  return std::make_unique<CommandSubject>(spec, context);
}

}  // namespace brownout
