#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "core/model/reference.hpp"
#include "harness/scenario/plan.hpp"
#include "harness/scenario/world.hpp"
#include "harness/subjects/subject.hpp"

namespace brownout {

/// How many sets of ports a run needs, and whether its calls have to share one.
struct Lanes {
  std::size_t count = 1;
  bool mixed = false;
};

Lanes lanes_for(const World& world, const LoadSpec& load);

/// Takes in what is waiting in the sockets, without letting time pass.
void drain_sockets(boost::asio::io_context& io);

/// Starts the calls of one run as `[load]` says, and stops those that are out of time.
class Calls {
 public:
  /// With a reference, it also stops a call that makes far more requests than there.
  /// The subject and the upstreams know the first call by the number after `earlier`.
  Calls(const Plan& plan, Lanes lanes, Subject& subject, SubjectContext& context, const Reference* reference,
        int earlier = 0);

  /// Starts what may start. The run calls this after each step of its loop.
  void advance();
  bool finished() const { return running_.empty() && (is_over_budget_ || std::ssize(calls_) == load_.calls); }
  bool is_over_budget() const { return is_over_budget_; }
  std::vector<Call> take() { return std::move(calls_); }

 private:
  struct Running {
    explicit Running(Clock& clock) : limit(clock) {}

    Alarm limit;
    int round = 0;  ///< how many times it has been given its time limit
    std::size_t slot = 0;
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
    std::optional<CallEnding> stopped;
  };

  void start_next();
  bool has_passed_cap();
  void stop_loops();
  void set_limit(int number);
  bool gets_more_time(int number, Duration limit) const;
  bool has_attempts_left(int number) const;
  void stop(int number, CallEnding why);
  void ended(int number, Call call);
  void release_slots();

  LoadSpec load_;
  Budget budget_;            ///< what is left of it
  std::size_t counted_ = 0;  ///< the exchanges that are taken off that
  bool is_over_budget_ = false;
  std::optional<Duration> time_limit_;
  bool limit_is_soft_;
  int earlier_;
  const Reference* reference_;
  std::size_t faults_met_ = 0;
  Duration last_fault_{};
  std::vector<std::size_t> reference_requests_;  ///< by call; empty without a reference
  Lanes lanes_;
  Subject& subject_;
  SubjectContext& context_;
  std::vector<Call> calls_;
  std::map<int, Running> running_;
  std::vector<int> ended_;
  std::vector<std::size_t> free_slots_;
  Alarm pace_;
  bool paused_ = false;
};

}  // namespace brownout
