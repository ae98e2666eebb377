#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "harness/lab/session.hpp"
#include "harness/lab/turns.hpp"

namespace brownout {

class ReferenceRuns;

/// Makes every run: a plan goes in, and a trace comes out. It alone chooses clocks, says what may go side by
/// side, and lets real writes through. Any thread may use it.
class Lab {
 public:
  using WorldPointer = std::shared_ptr<const World>;

  /// `announce` gets each of the `notes` at once, on any thread.
  Lab(int jobs, std::function<void(const std::string&)> announce)
      : jobs_(jobs), announce_(std::move(announce)) {}

  /// A run in which brownout itself was held up is made again, unless its writes were real. Throws only
  /// Interrupted.
  Trace run(const WorldPointer& world, const Plan& plan, const Reference* reference = nullptr);

  /// The same for all plans with that many calls, for as long as anyone holds it.
  std::shared_ptr<ReferenceRuns> references_for(const WorldPointer& world, const Plan& plan);

  struct Jobs {
    std::size_t count = 0;
    std::function<const WorldPointer&(std::size_t)> world_of;
    std::function<void(std::size_t)> work;
    std::function<void()> meanwhile;  ///< on the calling thread, after each job and ten times a second
  };
  /// Starts them in their order. False if they were interrupted. Throws what a job throws.
  bool side_by_side(const Jobs& jobs);

  int jobs() const { return jobs_; }
  /// What holds for many runs, each once: real writes, and files that are not private.
  std::vector<std::string> notes() const;

 private:
  /// Why warp could not do all that it might.
  struct ClockObstacles {
    std::string of_subject;
    std::string of_servers;
  };
  /// What earlier runs have shown of a world.
  struct WorldFacts {
    std::map<std::string, ClockObstacles> obstacles;  ///< by a plan's name; those with no fault have none
    std::optional<bool> writes_for_real;              ///< unknown until it has run with no fault
    bool servers_share_a_port = false;
    std::map<int, std::weak_ptr<ReferenceRuns>> references;
    std::map<std::uint64_t, std::shared_ptr<const Rerun>> reruns;  ///< by the leftovers that they met
  };

  template <class Use>
  auto with_facts(const WorldPointer& world, Use use) {
    const std::scoped_lock lock(mutex_);
    return use(facts_[world]);
  }

  bool runs_alone(const WorldPointer& world);
  Trace on_free_ports(const WorldPointer& world, const Plan& plan, const SessionOptions& options);
  Trace on_best_clock(const WorldPointer& world, const Plan& plan, SessionOptions options);
  std::optional<Trace> under_warp(const World& world, const Plan& plan, SessionOptions options,
                                  ClockObstacles& obstacles);
  void allow_real_write(const WorldPointer& world, std::size_t upstream, const Exchange& exchange);
  std::shared_ptr<const Rerun> rerun_for(const WorldPointer& world, std::uint64_t leftovers,
                                         const std::function<Rerun()>& make);
  void note(const std::string& text);

  int jobs_;
  std::function<void(const std::string&)> announce_;
  Turns job_turns_;
  Turns run_turns_;  ///< for what shows only within a job
  mutable std::mutex mutex_;
  std::map<WorldPointer, WorldFacts> facts_;
  std::size_t bytes_of_reruns_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace brownout
