#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/model/reference.hpp"
#include "harness/run/run.hpp"

namespace brownout {

/// The runs of one subject with no fault. They are made when they are first asked for, by any thread.
class ReferenceRuns {
 public:
  ReferenceRuns(Scenario scenario, ClockKind clock, std::uint64_t seed);

  /// Null if the subject could not start, made no request, or had to be stopped.
  std::shared_ptr<const Reference> reference();
  /// The same, once further runs have shown which numbers of its output come from replies.
  std::shared_ptr<const Reference> with_derived_numbers();
  /// The reference if the requests of a call do not wait for each other, and otherwise null.
  std::shared_ptr<const Reference> if_requests_race();
  /// The two runs as they came out, or the first alone if that was of no use.
  const std::vector<RunRecord>& records();

 private:
  void make_once();

  Scenario scenario_;
  ClockKind clock_;
  std::uint64_t seed_;
  std::mutex mutex_;
  std::optional<bool> requests_race_;
  std::vector<RunRecord> records_;
  std::shared_ptr<const Reference> reference_;
};

}  // namespace brownout
