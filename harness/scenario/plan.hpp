#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/random.hpp"
#include "core/model/reference.hpp"
#include "harness/clocks/run_clock.hpp"
#include "mocks/spec.hpp"

namespace brownout {

struct LoadSpec {
  int calls = 1;
  int concurrency = 1;
  Duration every{};
  Duration settle{};
};

/// A run that passes one of these is stopped.
struct Budget {
  std::optional<int> tokens;                                  ///< of a call
  std::map<std::string, std::int64_t, std::less<>> requests;  ///< of the run, by route or upstream
};

/// When a run's calls are followed by one more, with the faults gone.
enum class Reruns { never, after_trouble, always };

/// What happens to a world in one run. The reference is the plan with no fault.
struct Plan {
  std::string name;
  std::uint64_t seed = 0;
  int run = 0;   ///< from 0
  int runs = 1;  ///< that share the room of one history
  ClockKind clock = ClockKind::automatic;
  std::vector<FaultRule> faults;
  LoadSpec load;
  std::optional<Duration> time_limit;
  bool limit_is_soft = false;  ///< as the default is: a program that is still retrying gets more time
  Budget budget;

  // What the judge will ask about.
  std::vector<std::string> search_texts;
  std::optional<Duration> within;
  bool keeps_files = false;
  Reruns reruns = Reruns::never;

  /// Set in a run that is to learn which code makes the requests, and nothing else. It says whether the
  /// latest request is the one that the run is for, after which that may end.
  std::function<bool(const Run&)> seeks_stack;

  // Variations.
  Duration added_latency{};
  bool is_studied = false;    ///< what else it writes, and the hashes of its replies, are of interest
  bool starts_later = false;  ///< at another time of day
  bool closes_idle_connections = true;
  bool wants_quiet = false;  ///< no other run goes beside it
  /// Set if the requests of a call race each other, so that each has to draw its faults by what it says.
  std::shared_ptr<const Reference> draws_by_request;

  std::uint64_t seed_of_run() const { return mix(mix(seed, digest(name)), run); }
};

}  // namespace brownout
