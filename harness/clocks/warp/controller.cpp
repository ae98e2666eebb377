#include "harness/clocks/warp/controller.hpp"

#include <system_error>

#include <fmt/format.h>

#include "harness/clocks/warp/deadlines.hpp"
#include "harness/clocks/warp/guards.hpp"

namespace brownout::warp {

using namespace std::chrono_literals;

class Controller::State {
 public:
  explicit State(const std::filesystem::path& folder) : page{folder} {}

  Duration advance(Moment deadline, const std::function<bool()>& run_ready);
  void give_up(std::string reason);
  void heed_veto();

  SharedPage page;
  const Moment start = page.now();
  ProcessTree tree;
  GoPrograms go{page};
  Guards guards{page, go};
  int holds = 0;
  int awaited = 0;  ///< answers of started servers
  Duration longest_work = forever;
  Moment last_work = start;       ///< of the run's own loop
  bool only_answered_go = false;  ///< which asks each second for as long as it runs, so that is no work
  std::optional<StopReason> stop_reason;

 private:
  static constexpr Duration shortest_pause = 10us;
  static constexpr Duration longest_pause = 4ms;

  /// A library's own short wait is no reason to give up. A doubt that lasts this long is.
  static constexpr Duration patience = 50ms;

  FiredTimers fire();
  bool is_worth_a_look(Moment deadline) const;
  bool try_jump(Moment deadline, const std::function<bool()>& run_ready);
  void jump(Moment target, Timerfds& timerfds);
  void offer_alone(const IdleState& idle_state, Moment deadline);
  void doubt(std::string reason);
  void bear_with_server();
  void hurry_spinning_subject(Moment deadline);

  std::chrono::steady_clock::time_point last_event_ = std::chrono::steady_clock::now();

  Moment last_look_ = start;
  Duration cost_of_look_{};
  pid_t lone_thread_ = 0;
  std::int64_t lone_jumps_ = 0;
  Moment last_doubt_{};
  Duration doubted_{};  ///< since the last jump
  Moment server_last_awake_{};
  Duration server_awake_{};  ///< since the last jump
  std::chrono::steady_clock::time_point last_rest_ = last_event_;
  Moment work_before_spin_{};
  int hurries_ = 0;
};

void Controller::State::give_up(std::string reason) {
  if (stop_reason) return;
  // The names in it are the subject's to choose.
  std::replace_if(
      reason.begin(), reason.end(), [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  stop_reason = StopReason{std::move(reason), page.skipped() > Duration{},
                           WARP_LOAD(page->met_go) && !page->supervised};
}

void Controller::State::heed_veto() {
  if (auto reason = stop_reason ? std::nullopt : page.veto()) give_up(std::move(*reason));
}

void Controller::State::doubt(std::string reason) {
  // Time in which the subject was busy, or this thread had no CPU, does not count against it.
  const Moment now = page.now();
  doubted_ += std::min(now - last_doubt_, longest_pause);
  last_doubt_ = now;
  if (doubted_ >= patience) give_up(std::move(reason));
}

/// A server that spins would keep the subject in real time for good.
void Controller::State::bear_with_server() {
  constexpr Duration longest_silent_work = 2s;
  constexpr Duration time_to_answer = 250ms;
  const Moment now = page.now();
  if (holds > 0 || !tree.is_held_up_by_server() || now - last_work < time_to_answer) return;
  server_awake_ += std::min(now - std::exchange(server_last_awake_, now), longest_pause);
  if (server_awake_ >= longest_silent_work) give_up("one of them kept working for seconds, and sent nothing");
}

/// One that spins on the clock then ends its wait, and one that spins for ever meets its time limit. Each
/// second skips twice as much as the one before, so an hour takes twelve.
void Controller::State::hurry_spinning_subject(Moment deadline) {
  constexpr int most_doublings = 12;
  const auto real_now = std::chrono::steady_clock::now();
  // The clock of a Go program can only be moved while it sleeps.
  if (std::exchange(work_before_spin_, last_work) != last_work || holds > 0 || stop_reason || !go.empty()) {
    last_rest_ = real_now;
    hurries_ = 0;
  }
  if (real_now - last_rest_ - hurries_ * 1s <= longest_work || deadline <= page.now() ||
      tree.is_held_up_by_server())
    return;
  page.jump_to(std::min(deadline, page.now() + 1s * (1 << std::min(hurries_++, most_doublings))));
}

FiredTimers Controller::State::fire() {
  try {
    return fire_due(page, tree);
  } catch (const std::system_error& error) {
    doubt(error.what());
    return {};
  }
}

void Controller::State::jump(Moment target, Timerfds& timerfds) {
  try {
    timerfds.park();
    page.jump_to(target);
    timerfds.resume(page);
    if (!go.move_on(tree)) stop_reason = StopReason{"the clock of a Go program could not be moved", true};
  } catch (const std::system_error& error) {
    stop_reason = StopReason{error.what(), true};  // a timer may be left stopped
  }
  doubted_ = {};
  server_awake_ = {};
  last_rest_ = std::chrono::steady_clock::now();
  hurries_ = 0;
}

/// To a thread that seems only to poll: many jumps in a row were for it alone.
void Controller::State::offer_alone(const IdleState& idle_state, Moment deadline) {
  constexpr int jumps_in_a_row = 16;
  const Moment until = std::min({deadline, idle_state.second_deadline, idle_state.horizon});
  const pid_t thread = idle_state.lone_wait && until > page.now() ? idle_state.lone_wait->tid : 0;
  lone_jumps_ = std::exchange(lone_thread_, thread) == thread ? lone_jumps_ + 1 : 0;
  if (thread != 0 && until < never && lone_jumps_ >= jumps_in_a_row)
    page.offer_alone(*idle_state.lone_wait, until);
}

/// Each jump has to look at every connection. With thousands, a short wait is over before that is done.
bool Controller::State::is_worth_a_look(Moment deadline) const {
  if (cost_of_look_ < 1ms) return true;
  const Moment now = page.now();
  // Some of those waits hold no jump up, so it looks now and then all the same.
  return std::min(deadline, earliest_wait(page)) - now >= 4 * cost_of_look_ ||
         now - last_look_ >= 100 * cost_of_look_;
}

/// Whether anything happened. Everything that the decision rests on is read between the two snapshots.
bool Controller::State::try_jump(Moment deadline, const std::function<bool()>& run_ready) {
  Timerfds timerfds;
  IdleState idle_state;
  try {
    if (!is_worth_a_look(deadline) || !tree.settle()) return false;
    // A server ticks ten times a second, however long nothing happens. To stop for each tick would make a
    // hang of an hour take minutes, so the longer the run has been quiet, the later a server may wake.
    // A poller never lets it be quiet for long. A blocking read may then time out a quarter of a second late.
    const Duration least_slack = awaited == 0 ? 250ms : 0ms;
    idle_state =
        guards.inspect(tree, timerfds, std::max<Duration>((page.now() - last_work) / 16, least_slack));
    last_look_ = page.now();
    cost_of_look_ = 5us * static_cast<int>(idle_state.connections);
  } catch (const std::system_error& error) {
    idle_state.doubt = error.what();
  }
  // The subject may have sent something and fallen asleep since the loop last looked.
  if (run_ready()) return true;
  try {
    if (!tree.confirm()) return false;
  } catch (const std::system_error& error) {
    idle_state.doubt = error.what();
  }
  sweep(page, tree);
  heed_veto();
  const Moment target = std::min(deadline, idle_state.deadline);
  if (target > idle_state.horizon) {
    idle_state.doubt_because("a connect is left to the kernel's own timeout, which runs in real time");
  }
  if (!idle_state.doubt.empty()) {
    doubt(std::move(idle_state.doubt));
    return false;
  }
  if (stop_reason || idle_state.in_flight || target >= never) return false;
  if (target <= page.now()) return go.refresh(tree);
  jump(target, timerfds);
  // Only the controller can move a timerfd or the clock of a Go program.
  if (timerfds.empty() && go.empty()) offer_alone(idle_state, deadline);
  fire();
  return true;
}

Duration Controller::State::advance(Moment deadline, const std::function<bool()>& run_ready) {
  heed_veto();
  const FiredTimers firing = fire();
  if (run_ready() || firing.fired || (!stop_reason && holds == 0 && try_jump(deadline, run_ready))) {
    last_event_ = std::chrono::steady_clock::now();
    return {};
  }
  bear_with_server();
  hurry_spinning_subject(deadline);
  // A subject that was just woken is soon asleep again. One that has been busy for long is left in peace.
  const Moment now = page.now();
  const Duration pause =
      std::clamp((std::chrono::steady_clock::now() - last_event_) / 4, shortest_pause, longest_pause);
  return std::clamp(std::min(firing.next, deadline) - now, Duration{}, pause);
}

Controller::Controller(const std::filesystem::path& folder) : state_{std::make_unique<State>(folder)} {}
Controller::~Controller() = default;

Duration Controller::now() const { return state_->page.now() - state_->start; }
Duration Controller::skipped() const { return state_->page.skipped(); }

Duration Controller::starvation() const { return state_->tree.starvation(); }

std::chrono::system_clock::time_point Controller::calendar() const {
  return std::chrono::system_clock::now() + skipped();
}

void Controller::prepare(std::map<std::string, std::string>& environment) const {
  state_->page.prepare(environment);
}

void Controller::watch(pid_t keeper, bool is_server) { state_->tree.watch(keeper, is_server); }

void Controller::forget(pid_t keeper) {
  state_->tree.forget(keeper);
  sweep(state_->page, state_->tree);
  // One that never slept has passed no guard.
  if (!warp_has(&state_->page->starters, keeper)) {
    state_->give_up("the subject ignores LD_PRELOAD, as static programs do");
  }
}

void Controller::supervise(bool is_possible, bool is_needed) {
  if (!is_possible && is_needed)
    state_->give_up("this system allows no seccomp listener, which warp needs for a Go program");
  WARP_STORE(state_->page->supervised, is_possible);
}

void Controller::program_starts(pid_t pid) {
  state_->only_answered_go = true;
  const std::string stat = read_proc(fmt::format("/proc/{}/stat", pid));
  try {
    if (!stat.empty() && state_->go.adopt(pid)) warp_add(&state_->page->starters, parent_in(stat));
  } catch (const std::runtime_error& error) {
    state_->give_up(
        fmt::format("{} is a Go program, whose clock cannot be moved: {}", name_in_stat(stat), error.what()));
  }
}

void Controller::connects(pid_t thread, const Peer& peer) {
  __atomic_fetch_add(&state_->page->connects, 1, __ATOMIC_SEQ_CST);
  if (!peer.is_tcp || (peer.address.is_loopback() && warp_has(&state_->page->ports, peer.port))) return;
  const std::string stat = read_proc(fmt::format("/proc/{}/stat", thread));
  state_->give_up(fmt::format("{} talks to another server ({} port {}), which lives in real time",
                              stat.empty() ? "the subject" : name_in_stat(stat), peer.address.text(),
                              peer.port));
}

void Controller::allow(std::uint16_t port) { warp_add(&state_->page->ports, port); }

void Controller::drop_connects(std::uint16_t port, bool dropping) {
  Connections& connections = state_->guards.connections();
  if (dropping) {
    connections.begin_dropping(port);
  } else if (!connections.end_dropping(port)) {
    state_->give_up("a blackhole ends during a connect, which the kernel repeats in real time");
  }
}

void Controller::distrust(const std::string& reason) { state_->give_up(reason); }

void Controller::worked() {
  if (!std::exchange(state_->only_answered_go, false)) state_->last_work = state_->page.now();
}
void Controller::expect_work_up_to(Duration longest) { state_->longest_work = longest; }
void Controller::await_server(int change) { state_->awaited += change; }
void Controller::hold() { ++state_->holds; }
void Controller::release() { --state_->holds; }

Duration Controller::advance(Duration deadline, const std::function<bool()>& run_ready) {
  return state_->advance(deadline >= forever ? never : state_->start + deadline, run_ready);
}

const std::optional<StopReason>& Controller::stop_reason() {
  state_->heed_veto();
  return state_->stop_reason;
}

}  // namespace brownout::warp
