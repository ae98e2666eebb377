#include "harness/subjects/started_server.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/subjects/ports.hpp"

namespace brownout {

using namespace std::chrono_literals;

std::map<std::size_t, std::uint16_t> ports_for(const std::vector<ServerSpec>& servers,
                                               const MockSpec& mocks) {
  std::map<std::size_t, std::uint16_t> ports;
  for (const ServerSpec& server : servers) {
    const std::uint16_t fixed = mocks.upstreams[server.upstream].server().port;
    ports[server.upstream] = fixed != 0 ? fixed : free_port();
  }
  return ports;
}

StartedServer::StartedServer(const ServerSpec& spec, std::uint16_t port, SubjectContext& context,
                             bool shares_clock)
    : context_(context),
      upstream_(context.mocks.upstreams[spec.upstream]),
      port_(port),
      shares_clock_(shares_clock),
      launcher_(context, Launcher::Role::server),
      began_(context.clock.now()),
      next_probe_(context.clock) {
  // The run's writes would go to a server that is not its own.
  if (is_listening(port)) {
    throw PortTaken(
        fmt::format("the server of {} was not started, since something listens on port {} already. Write "
                    "{{{{port}}}} in `proxy` and `start`",
                    upstream_.name, port));
  }
  ProgramSpec program = spec.program;
  give_port(program, port);
  context.clock.allow(port);
  if (!shares_clock) context.clock.hold();
  process_.emplace(context.io, shares_clock ? &context.clock : nullptr, launcher_.launch(program, 0, 0),
                   [this](const Exit& exit) { died(exit); });
  processes_.watch(process_->keeper(), true);
  probe();
}

/// A database listens before it takes clients, and is busy in between. So ready means listening, and idle.
void StartedServer::probe() {
  constexpr Duration longest_start = 1min;
  constexpr Duration longest_work_once_listening = 10s;
  const Duration now = context_.clock.now();
  if (!listens_since_ && is_listening(port_)) listens_since_ = now;
  is_ready_ = listens_since_ && (is_asleep(processes_, *process_).value_or(now - *listens_since_ > 1s) ||
                                 now - *listens_since_ > longest_work_once_listening);
  if (is_ready_ && !shares_clock_) context_.clock.release();
  if (is_ready_) return;
  if (!listens_since_ && now - began_ > longest_start)
    throw SubjectError(with_output(
        fmt::format("did not listen on 127.0.0.1, port {}, within a minute. Give it {{{{port}}}}", port_)));
  next_probe_.set(now + std::clamp<Duration>((now - began_) / 10, 2ms, 250ms), [this] { probe(); });
}

std::optional<bool> is_asleep(warp::ProcessTree& tree, const Process& process) {
  try {
    return tree.settle() && !process.is_held() && tree.confirm();
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void StartedServer::died(const Exit& exit) const {
  if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
  const std::string message =
      with_output(fmt::format("ended {} ({}){}", is_ready_ ? "during the run" : "before it was ready",
                              exit.describe(), exit.clean() ? ". It has to stay in the foreground" : ""));
  if (tells_of_taken_port(process_->output().text()) && !context_.upstreams.wrote_for_real())
    throw FixedPortTaken(message);
  throw SubjectError(message);
}

std::string StartedServer::with_output(const std::string& what) const {
  const std::string text = clip_middle(trimmed(process_->output().text()), 3000);
  return fmt::format("the server of {} {}{}{}", upstream_.name, what, text.empty() ? "" : ". Its output:\n",
                     text);
}

}  // namespace brownout
