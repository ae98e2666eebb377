#include "harness/subjects/service/worker.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/process/socket_owner.hpp"
#include "harness/subjects/ports.hpp"
#include "harness/subjects/started_server.hpp"

namespace brownout {

using namespace std::chrono_literals;

Worker::Worker(std::string name, const ProgramSpec& program, SubjectContext& context,
               std::uint16_t port_of_service, std::function<void()> on_ready)
    : name_(std::move(name)), program_(program), context_(context), on_ready_(std::move(on_ready)) {
  fill_in_port(program_, port_of_service);
  start();
}

void Worker::start() {
  // Many a worker has a port for its health check.
  const auto port = free_port();
  ProgramSpec program = program_;
  give_port(program, port);
  context_.clock.allow(port);
  started_ = context_.clock.now();
  is_restarting_ = false;
  process_.emplace(context_.io, &context_.clock, launcher_.launch(program, 0, 0),
                   [this](const Exit& exit) { died(exit); });
  processes_.emplace().watch(process_->keeper(), false);
  if (!is_ready_) next_step_.set(started_ + 2ms, [this] { probe(); });
}

void Worker::probe() {
  constexpr Duration longest_start = 30s;
  const Duration passed = context_.clock.now() - started_;
  is_ready_ = is_asleep(*processes_, *process_).value_or(passed > 1s) || passed > longest_start;
  if (is_ready_) return on_ready_();
  next_step_.set(started_ + passed + std::clamp<Duration>(passed / 10, 2ms, 250ms), [this] { probe(); });
}

bool Worker::has_port(std::uint16_t port) const {
  return process_ && owner_of_port(port, [this](pid_t process) { return processes_->owns(process); });
}

void Worker::crash(const Crash& crash) {
  if (!process_ || std::exchange(is_restarting_, true)) return;
  crash.grace ? process_->terminate(*crash.grace) : process_->stop();
}

void Worker::died(const Exit& exit) {
  if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
  const std::string output = clip_middle(trimmed(process_->output().text()), 3000);
  const bool was_killed = is_restarting_;
  process_.reset();
  next_step_.cancel();
  own_ends_ = was_killed || context_.clock.now() - started_ > 1min ? 0 : own_ends_ + 1;
  const bool met_fault = context_.upstreams.faults_met() > 0;
  if (!was_killed && !met_fault && exit.clean()) {
    // It had one job, such as a migration.
    if (!std::exchange(is_ready_, true)) on_ready_();
    return;
  }
  const std::string ended = fmt::format("the process {} ended ({})", name_, exit.describe());
  // It may have come before the service had made its tables.
  if (!met_fault && own_ends_ > 2)
    throw SubjectError(
        fmt::format("{} with no fault{}{}", ended, output.empty() ? "" : ". Its output:\n", output));
  if (!was_killed && is_ready_) {
    const auto lines = lines_of(output);
    context_.upstreams.warn(fmt::format("{} and was started again{}{}", ended, lines.empty() ? "" : ": ",
                                        lines.empty() ? "" : clip(lines.back(), 200)));
  }
  // As a supervisor does with one that keeps ending.
  const Duration pause = was_killed ? (++kills_ > most_restarts ? 1min : pause_before_restart)
                                    : Duration(1s) * (1 << std::min(std::max(own_ends_ - 1, 0), 8));
  is_restarting_ = pause <= 1s;
  next_step_.set(context_.clock.now() + pause, [this] {
    context_.upstreams.restart_call(0);
    start();
  });
}

}  // namespace brownout
