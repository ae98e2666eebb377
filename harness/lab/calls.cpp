#include "harness/lab/calls.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/asio/io_context.hpp>

#include "core/identity/chatter.hpp"

namespace brownout {
namespace {

constexpr Duration usual_time_limit = std::chrono::hours{1};
constexpr auto real_time_limit = std::chrono::minutes{2};
/// Some programs give up only after a thousand.
constexpr std::size_t most_attempts = 1100;
/// Google's ADK allows a model 500 turns.
constexpr int most_idle_turns = 550;

}  // namespace

void drain_sockets(boost::asio::io_context& io) {
  constexpr int most_handlers = 1000;
  for (int handled = 0; handled < most_handlers && io.poll_one() > 0;) ++handled;
}

Lanes lanes_for(const World& world, const LoadSpec& load) {
  const auto at_once = static_cast<std::size_t>(std::min(load.concurrency, load.calls));
  // All of such a run's calls reach an upstream through the same port.
  return world.is_service() || world.has_fixed_port() ? Lanes{1, at_once > 1} : Lanes{at_once, false};
}

Calls::Calls(const Plan& plan, Lanes lanes, Subject& subject, SubjectContext& context,
             const Reference* reference, int earlier)
    : load_(plan.load),
      budget_(plan.budget),
      time_limit_(plan.time_limit),
      limit_is_soft_(plan.limit_is_soft || !plan.time_limit),
      earlier_(earlier),
      reference_(reference),
      lanes_(lanes),
      subject_(subject),
      context_(context),
      pace_(context.clock) {
  for (auto slot = static_cast<std::size_t>(std::min(load_.concurrency, load_.calls)); slot > 0; --slot)
    free_slots_.push_back(slot - 1);
  if (!reference) return;
  reference_requests_.resize(load_.calls + 1);
  for (const auto& exchange : reference->runs[0].exchanges) ++reference_requests_.at(exchange.call);
}

void Calls::advance() {
  if (const auto met = context_.upstreams.faults_met(); std::exchange(faults_met_, met) != met)
    last_fault_ = context_.clock.now();
  if (!ended_.empty()) release_slots();
  is_over_budget_ = is_over_budget_ || (!running_.empty() && has_passed_cap());
  if (!paused_ && !is_over_budget_ && !free_slots_.empty() && std::ssize(calls_) < load_.calls) {
    // One at a time for real processes, so that the upstreams are served between one start and the next.
    start_next();
    paused_ = true;
    pace_.set(calls_.back().start + load_.every, [this] { paused_ = false; });
  }
  stop_loops();
  if (time_limit_) return;
  const auto oldest = std::ranges::find_if(running_, [](const auto& entry) { return !entry.second.stopped; });
  if (oldest != running_.end() && std::chrono::steady_clock::now() - oldest->second.began > real_time_limit) {
    stop(oldest->first, CallEnding::real_time_limit);
  }
}

bool Calls::has_passed_cap() {
  const auto& seen = context_.upstreams.history().exchanges;
  for (; !budget_.requests.empty() && counted_ < seen.size(); ++counted_) {
    const Exchange& request = seen[counted_];
    // What goes to a database is an exchange only once it is known to be no chatter.
    if (request.is_bytes() || (reference_ && has_shape_of(reference_->chatter, request))) continue;
    for (const std::string* name : {&request.route, &request.upstream}) {
      const auto left = budget_.requests.find(*name);
      if (left != budget_.requests.end() && --left->second < 0) return true;
    }
  }
  if (!budget_.tokens) return false;
  const auto is_over = [&](int number) { return context_.upstreams.tokens_in(number) > *budget_.tokens; };
  return std::ranges::any_of(running_ | std::views::keys, is_over) ||
         context_.upstreams.tokens_in(0) > std::int64_t{*budget_.tokens} * load_.calls;
}

void Calls::stop_loops() {
  const auto& seen = context_.upstreams.history().exchanges;
  for (const auto& [number, running] : running_) {
    if (running.stopped || std::ranges::count(ended_, number) > 0) continue;
    const int turns =
        !seen.empty() && seen.back().call == earlier_ + number ? seen.back().detail.idle_turns : 0;
    // One that takes hours over them does not spin, and may spend its attempts on each of several requests.
    // So may the tools of each turn.
    const std::size_t factor = running.round > 1 || turns > 0 ? 10 : 1;
    const bool has_too_many = !reference_requests_.empty() &&
                              context_.upstreams.requests_in(number) >=
                                  std::max(reference_requests_[number] * 100, most_attempts) * factor;
    if (is_over_budget_) {
      stop(number, CallEnding::over_budget);
    } else if (turns >= most_idle_turns || has_too_many) {
      stop(number, CallEnding::request_limit);
    }
  }
}

void Calls::start_next() {
  const Duration now = context_.clock.now();
  calls_.push_back({.start = now});
  const int number = static_cast<int>(calls_.size());
  Running& running = running_.try_emplace(number, context_.clock).first->second;
  running.slot = free_slots_.back();
  free_slots_.pop_back();
  set_limit(number);
  const std::size_t lane = running.slot % lanes_.count;
  context_.upstreams.begin_call(lane, earlier_ + number);
  subject_.call(earlier_ + number, lane, [this, number](Call call) { ended(number, std::move(call)); });
}

/// Twenty attempts of a quarter of an hour are a policy, and no hang. A limit that is set is one in real
/// time.
bool Calls::gets_more_time(int number, Duration limit) const {
  const Running& running = running_.at(number);
  const bool is_retrying = faults_met_ > 0 && context_.clock.now() - last_fault_ < limit / 10 * 9;
  if (!limit_is_soft_ || !is_retrying) return false;
  if (time_limit_) return running.round < 4 && faults_met_ <= 20;
  // rclone's three layers of retries come to 160 attempts.
  if (running.round < 48 && faults_met_ <= 200) return true;
  // Beyond that it is followed only while its attempts cost little. A fixed sum would cut a cheap program
  // short of its last attempt on a busy machine.
  const auto affordable = std::chrono::seconds{15} + std::chrono::milliseconds{20} * faults_met_;
  return std::chrono::steady_clock::now() - running.began < affordable && has_attempts_left(number);
}

/// At its latest request. Where a program makes that twice, its second go looks like more retries.
bool Calls::has_attempts_left(int number) const {
  const auto& seen = context_.upstreams.history().exchanges;
  if (seen.empty()) return false;
  const auto* usual =
      reference_ ? reference_->counts_of(number, seen.back().detail.identity.content) : nullptr;
  return std::cmp_less(std::ranges::count(seen, seen.back().chain, &Exchange::chain),
                       most_attempts * (usual ? std::max(usual->made, 1) : 1));
}

void Calls::set_limit(int number) {
  Running& running = running_.at(number);
  const Duration limit = time_limit_.value_or(usual_time_limit);
  const Duration end = calls_[number - 1].start + limit * ++running.round;
  // A call that ends at the very moment of its limit is in time.
  running.limit.set(end + Duration{1}, [=, this] {
    if (gets_more_time(number, limit)) return set_limit(number);
    stop(number, CallEnding::time_limit);
    calls_[number - 1].end = end;
  });
}

void Calls::stop(int number, CallEnding why) {
  Running& running = running_.at(number);
  running.stopped = why;
  running.limit.cancel();
  calls_[number - 1].end = context_.clock.now();
  subject_.stop(earlier_ + number);
}

void Calls::ended(int number, Call call) {
  Running& running = running_.at(number);
  running.limit.cancel();
  Call& entry = calls_[number - 1];
  call.start = entry.start;
  call.end = running.stopped ? entry.end : context_.clock.now();
  if (running.stopped) {
    call.outcome = Outcome::failure;
    call.ending = *running.stopped;
    call.detail = call.ending == CallEnding::request_limit ? "stopped after too many requests"
                  : call.ending == CallEnding::over_budget ? "stopped at its cap"
                                                           : "stopped at its time limit";
  }
  entry = std::move(call);
  ended_.push_back(number);
}

void Calls::release_slots() {
  // What a call sent with its last breath is still in the sockets, and must not be put down to the next.
  drain_sockets(context_.io);
  for (const int number : std::exchange(ended_, {}))
    free_slots_.push_back(running_.extract(number).mapped().slot);
}

}  // namespace brownout
