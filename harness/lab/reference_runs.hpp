#pragma once

#include <mutex>

#include "harness/lab/lab.hpp"

namespace brownout {

/// The runs of one world with no fault. They are made when they are first asked for, by any thread.
class ReferenceRuns {
 public:
  ReferenceRuns(Lab& lab, Lab::WorldPointer world, Plan plan);

  /// Null if the subject could not start, made no request, had to be stopped, or has a `leftover`.
  std::shared_ptr<const Reference> reference();
  /// The same, once further runs have shown which numbers of its output come from replies.
  std::shared_ptr<const Reference> with_derived_numbers();
  /// Whether another reply to the read with that content changes how the calls end.
  bool depends_on(std::uint64_t read);
  /// The rerun after a run with no fault. Null if that could not be made.
  std::shared_ptr<const Rerun> control();
  /// Whether the requests of a call do not wait for each other.
  bool requests_race();
  /// The two runs as they came out, or the first alone if that was of no use.
  const std::vector<Trace>& traces();
  /// If the first run left something that made the later ones do less: what was seen, and what to do.
  const std::string& leftover();

 private:
  void make_once();
  void learn_derived_numbers();
  bool find_race();
  std::string find_leftover(const Reference& learnt);

  Lab& lab_;
  Lab::WorldPointer world_;
  Plan plan_;
  std::mutex mutex_;
  std::optional<bool> requests_race_;
  std::vector<Trace> traces_;
  std::string leftover_;
  std::map<std::uint64_t, bool> depends_on_;
  std::optional<std::shared_ptr<const Rerun>> control_;
  std::shared_ptr<const Reference> reference_;
};

inline constexpr std::string_view cures_for_leftovers =
    "If a server keeps what the first run did, let brownout start a fresh one for each run with --start "
    "(`start` in a "
    "file), or reset it with --setup (`setup`). If a folder does, make that private with --files (`files`).";

}  // namespace brownout
