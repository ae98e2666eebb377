#pragma once

#include <unordered_map>

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// Counts what a call got done, to tell whether it still needed an operation that failed.
class WorkDone {
 public:
  explicit WorkDone(const CallWork& work);

  /// It is a twin of one that was done, was sent again in other batches, or only answers another failure.
  bool makes_up_for(const Operation& operation) const;
  /// Whether another operation with the same content was answered.
  bool has_answered_one_like(const Operation& operation) const {
    return answered_.contains(operation.identity().content);
  }
  /// Whether any other got a 2xx.
  bool has_other_work() const { return has_other_work_; }
  /// Whether a read got a 2xx that is for the same path, or that came later and is none of the reference's.
  bool has_read_otherwise(const Operation& operation) const;

 private:
  struct Twin {
    Duration end{};
    const Exchange* last = nullptr;
  };

  bool is_enough(std::uint64_t identity) const;
  bool has_answered_twin(const Operation& operation) const;

  const CallWork& work_;
  std::unordered_map<std::uint64_t, int> done_;
  std::unordered_map<std::uint64_t, int> unusual_;
  std::unordered_map<int, Twin> twins_;
  Reference::Digests answered_;
  Reference::Digests paths_read_;
  const Operation* first_failure_ = nullptr;
  int last_unusual_read_ = 0;
  bool has_other_work_ = false;
};

}  // namespace brownout
