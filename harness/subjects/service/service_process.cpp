#include "harness/subjects/service/service_process.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/subjects/ports.hpp"

namespace brownout {

using namespace std::chrono_literals;

ServiceProcess::ServiceProcess(const ServiceSpec& spec, SubjectContext& context,
                               std::function<void()> on_settled)
    : spec_(spec),
      context_(context),
      on_settled_(std::move(on_settled)),
      launcher_(context),
      next_step_(context.clock),
      deadline_(context.clock) {}

void ServiceProcess::introduce_to(ProgramSpec& program) const { give_port(program, origin_.address.port); }

void ServiceProcess::start() {
  // A new one each time: the kernel keeps the last one for a minute of real time. But a [process] may have
  // been told of it.
  const auto is_told = [](const ProcessSpec& process) { return names_port(process.program); };
  const bool keeps_port = process_ && std::ranges::any_of(spec_.processes, is_told);
  const auto port = keeps_port ? origin_.address.port : free_port();
  origin_ = {.address = {.port = port}, .authority = authority_of({.port = port})};
  ProgramSpec program = spec_.program;
  introduce_to(program);
  context_.clock.allow(port);
  ++starts_since_ready_;
  faults_before_start_ = context_.upstreams.faults_met();
  not_ready_ = "nothing listens on 127.0.0.1 at the port that PORT names";
  process_.emplace(context_.io, &context_.clock, launcher_.launch(program, 0, 0),
                   [this](const Exit& exit) { died(exit); });
  deadline_.set(context_.clock.now() + spec_.ready_within, [this] {
    starts_since_ready_ = most_restarts + 1;
    failed_to_start(
        fmt::format("was not ready within {}: {}", format_duration(spec_.ready_within), not_ready_));
  });
  pause_ = 4ms;
  probe_later();
}

void ServiceProcess::probe_later() {
  pause_ = std::min<Duration>(pause_ * 5 / 4, 250ms);
  next_step_.set(context_.clock.now() + pause_, [this] { probe(); });
}

void ServiceProcess::probe() {
  if (!is_listening(origin_.address.port)) return probe_later();
  if (!spec_.ready) return become_ready();
  const auto asked = spec_.ready->method + " " + spec_.ready->target;
  not_ready_ = asked + " got no reply";
  const auto status = std::make_shared<int>(0);
  probe_.emplace(context_.network, origin_, nullptr,
                 Request{.head = {spec_.ready->method, spec_.ready->target}},
                 Fetch::Handlers{[status](Head& head) { *status = head.status; }, [](std::string_view) {},
                                 [this, status, asked](FetchError, std::string_view) {
                                   if (*status / 100 == 2) return become_ready();
                                   if (*status != 0) not_ready_ = fmt::format("{} got {}", asked, *status);
                                   probe_later();
                                 }});
}

void ServiceProcess::become_ready() {
  if (struck_) return;
  deadline_.cancel();
  is_ready_ = was_ready_ = true;
  grace_until_ = {};
  starts_since_ready_ = 0;
  on_settled_();
}

void ServiceProcess::crash(const Crash& crash) {
  if (end_ || !process_) return;
  struck_ = crash;
  grace_until_ = context_.clock.now() + crash.grace.value_or(Duration::zero());
  crash.grace ? process_->terminate(*crash.grace) : process_->stop();
}

std::string ServiceProcess::with_output(const std::string& why) const {
  const std::string text(trimmed(output().text()));
  return fmt::format("the service {}{}{}", why, text.empty() ? "" : ". Its output:\n", text);
}

/// Whoever took the port may have let go of it since, or may have been taken for the service.
bool ServiceProcess::lost_its_port() const {
  if (is_listening(origin_.address.port)) return true;
  const bool has_worked = context_.upstreams.last_activity() != Duration::zero();
  return !has_worked && tells_of_taken_port(output().text());
}

void ServiceProcess::died(const Exit& exit) {
  if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
  probe_.reset();
  next_step_.cancel();
  deadline_.cancel();
  if (end_) return;
  if (const auto crash = std::exchange(struck_, std::nullopt)) return after_crash(*crash);
  if (lost_its_port() && !context_.upstreams.wrote_for_real())
    throw PortTaken(
        with_output(fmt::format("ended ({}), and a port that it needs is in use", exit.describe())));
  if (!is_ready_) return failed_to_start(fmt::format("ended before it was ready ({})", exit.describe()));
  come_to_end(CallEnding::crashed, fmt::format("the service ended ({})", exit.describe()));
}

void ServiceProcess::after_crash(const Crash& crash) {
  ++crashes_;
  is_ready_ = false;
  if (spec_.program.restart && ++crashes_in_call_ <= most_restarts)
    return restart_after(pause_before_restart);
  if (!was_ready_)
    throw SubjectError(with_output("met a crash fault before it was ready. Add from_call = 1 to the fault"));
  come_to_end(crash.grace && !spec_.program.restart ? CallEnding::terminated : CallEnding::killed,
              "a crash fault ended the service");
}

/// A service may rightly end when it cannot reach what it needs, for its supervisor to try again.
void ServiceProcess::failed_to_start(const std::string& why) {
  if (crashes_ == 0 || (!was_ready_ && starts_since_ready_ > most_restarts))
    throw SubjectError(with_output(why));
  if (starts_since_ready_ <= most_restarts) return restart_after(1s);
  process_->stop();
  const bool met_fault = context_.upstreams.faults_met() != faults_before_start_;
  come_to_end(met_fault ? CallEnding::killed : CallEnding::crashed,
              "after a crash fault, the service " + why);
}

void ServiceProcess::restart_after(Duration pause) {
  next_step_.set(context_.clock.now() + pause, [this] {
    struck_.reset();
    context_.upstreams.restart_call(0);
    start();
  });
}

void ServiceProcess::come_to_end(CallEnding ending, std::string detail) {
  next_step_.cancel();
  end_ = {ending, std::move(detail)};
  on_settled_();
}

}  // namespace brownout
