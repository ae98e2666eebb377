#pragma once

#include <cstdint>
#include <set>

namespace brownout {

/// What further runs could settle.
enum class Question {
  reference,
  derived_numbers,  ///< which numbers in the output change with the replies
  side_by_side,     ///< which requests do not wait for each other
  shortest_hold,    ///< how long the client waits when no attempt follows
  not_found,        ///< whether a 404 is an answer to it, or an error that it swallows like any other
  hedges,           ///< whether the client's stack sends its next attempt while one is still unanswered
  more_runs,        ///< of the same scenario, to rule out chance
  quieter_run,      ///< in place of one whose times a busy machine may have spoilt
  control,          ///< how the program does when it is run again after a run with no fault
};

struct Questions {
  std::set<Question> kinds;
  /// By their content: would another reply to it have changed the end state?
  std::set<std::uint64_t> reads;

  void add(const Questions& others) {
    kinds.insert(others.kinds.begin(), others.kinds.end());
    reads.insert(others.reads.begin(), others.reads.end());
  }
};

}  // namespace brownout
