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
  Call call{.detail = exit.describe(),
            .output = output.text(),
            .found = output.found(),
            .printed = output.printed()};
  if (exit.clean())
    call.outcome = output.has_any(program.degraded_when) ? Outcome::degraded : Outcome::success;
  if (exit.signal != 0) call.ending = CallEnding::crashed;
  if (exit.signal == 0 && output.has(program.crashed_when)) {
    call.ending = CallEnding::crashed;
    call.detail += fmt::format(R"(, with "{}" in its output)", program.crashed_when);
  }
  return call;
}

/// The outcome is that of the last time that it ran. What it wrote earlier still counts.
Call joined(Call earlier, Call later) {
  later.output_by_start =
      earlier.output_by_start.empty() ? std::vector{earlier.output} : std::move(earlier.output_by_start);
  later.output_by_start.push_back(later.output);
  later.output = earlier.output + later.output;
  for (auto& text : earlier.found) {
    if (std::ranges::count(later.found, text) == 0) later.found.push_back(std::move(text));
  }
  later.printed.text = earlier.printed.text && later.printed.text
                           ? std::optional(*earlier.printed.text + *later.printed.text)
                           : std::nullopt;
  later.reruns = earlier.reruns;
  later.crashes = earlier.crashes;
  return later;
}

class CommandSubject final : public Subject {
 public:
  CommandSubject(const CommandSpec& spec, SubjectContext& context)
      : spec_(spec), context_(context), launcher_(context) {}

  void call(int number, std::size_t lane, Done done) override {
    running_.try_emplace(number, context_.clock, lane, std::move(done));
    start(number);
  }

  void stop(int number) override {
    Running& running = running_.at(number);
    running.stopped = true;
    if (running.process) running.process->stop();
  }

  void crash(int number, const Crash& crash) override {
    for (auto& [own_number, running] : running_) {
      if (!running.process || (number != 0 && number != own_number)) continue;
      running.struck = crash;
      crash.grace ? running.process->terminate(*crash.grace) : running.process->stop();
    }
  }

 private:
  struct Running {
    Running(Clock& clock, std::size_t its_lane, Done when_done)
        : rerun(clock), lane(its_lane), done(std::move(when_done)) {}

    Alarm rerun;
    std::size_t lane;
    Done done;
    std::optional<Process> process;
    std::optional<Call> so_far;
    std::optional<Crash> struck;
    bool stopped = false;
  };

  void start(int number) {
    Running& running = running_.at(number);
    running.process.emplace(context_.io, &context_.clock,
                            launcher_.launch(spec_.program, running.lane, number),
                            [this, number](const Exit& exit) { ended(number, exit); });
  }

  void ended(int number, Exit exit) {
    Running& running = running_.at(number);
    const Output& output = running.process->output();
    const bool made_requests = context_.upstreams.last_activity() != Duration::zero();
    if (spec_.program.command.shell) exit = decode_shell_exit(exit, output, made_requests);
    if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
    Call call = call_of(spec_.program, exit, output);
    running.process.reset();
    running.so_far = running.so_far ? joined(std::move(*running.so_far), std::move(call)) : std::move(call);
    Call& so_far = *running.so_far;
    if (const auto crash = std::exchange(running.struck, std::nullopt))
      return after_crash(number, exit, *crash);
    const bool asks_for_rerun =
        so_far.ending == CallEnding::finished && std::ranges::count(spec_.rerun_on, exit.code) > 0;
    if (!asks_for_rerun || running.stopped || so_far.reruns == most_restarts) return finish(number);
    ++so_far.reruns;
    start_later(number, [this, lane = running.lane] { context_.upstreams.rerun_call(lane); });
  }

  void after_crash(int number, const Exit& exit, const Crash& crash) {
    Call& so_far = *running_.at(number).so_far;
    ++so_far.crashes;
    // Whoever ends well within the grace period may have done the job, or only put it down.
    const bool has_work_left = !exit.clean() || !context_.upstreams.had_reference_replies(number);
    const bool restarts = spec_.program.restart && has_work_left;
    if (restarts && so_far.crashes <= most_restarts && !running_.at(number).stopped)
      return start_later(number, [this, number] { context_.upstreams.restart_call(number); });
    if (restarts || exit.signal != 0) {
      so_far.outcome = Outcome::failure;
      so_far.ending = crash.grace && !restarts ? CallEnding::terminated : CallEnding::killed;
      so_far.detail = restarts ? fmt::format("a crash fault struck {} times", so_far.crashes)
                               : exit.describe() + " in a crash fault";
    }
    finish(number);
  }

  void start_later(int number, std::function<void()> tell_upstreams) {
    running_.at(number).rerun.set(context_.clock.now() + pause_before_restart,
                                  [this, number, tell = std::move(tell_upstreams)] {
                                    if (running_.at(number).stopped) return finish(number);
                                    tell();
                                    start(number);
                                  });
  }

  void finish(int number) {
    const auto entry = running_.extract(number);
    entry.mapped().done(std::move(*entry.mapped().so_far));
  }

  const CommandSpec& spec_;
  SubjectContext& context_;
  Launcher launcher_;
  std::map<int, Running> running_;
};

}  // namespace

std::unique_ptr<Subject> command_subject(const CommandSpec& spec, SubjectContext& context) {
  return std::make_unique<CommandSubject>(spec, context);
}

}  // namespace brownout
