#include "harness/run/reference_runs.hpp"

#include <algorithm>

#include "core/identity/learn.hpp"
#include "harness/checks/result/usual_output.hpp"
#include "harness/run/probes.hpp"

namespace brownout {
namespace {

bool is_of_use(const RunRecord& record) {
  const Run& run = record.seen.run;
  return record.error.empty() && !run.exchanges.empty() && !run.cut_short &&
         std::ranges::none_of(run.calls, &Call::stopped);
}

}  // namespace

ReferenceRuns::ReferenceRuns(Scenario scenario, ClockKind clock, std::uint64_t seed)
    : scenario_(std::move(scenario)), clock_(clock), seed_(seed) {
  scenario_.mocks.faults.clear();
  for (auto& upstream : scenario_.mocks.upstreams) upstream.idle_timeout.reset();
}

void ReferenceRuns::make_once() {
  if (!records_.empty()) return;
  std::vector<RunRecord> records;
  records.push_back(run_once(scenario_, clock_, seed_, 0));
  if (!records[0].clock_note.empty()) clock_ = ClockKind::real;
  if (is_of_use(records[0])) {
    // With another seed and at another time, so that ids and timestamps show as what they are.
    Scenario later = scenario_;
    later.starts_later = true;
    records.push_back(run_once(later, clock_, seed_, 1));
  }
  records_ = std::move(records);
  if (!is_of_use(records_.back())) return;
  Reference learnt = learn_reference({records_[0].seen.run, records_[1].seen.run}, facts_of(scenario_.mocks));
  learnt.made_on_doubt = scenario_.reference == ReferenceUse::on_doubt;
  reference_ = std::make_shared<Reference>(std::move(learnt));
}

std::shared_ptr<const Reference> ReferenceRuns::reference() {
  const std::scoped_lock lock(mutex_);
  make_once();
  return reference_;
}

std::shared_ptr<const Reference> ReferenceRuns::if_requests_race() {
  const std::scoped_lock lock(mutex_);
  if (!requests_race_) {
    Scenario probe = with_slow_replies(scenario_);
    probe.load = {};
    probe.time_limit = std::chrono::seconds{5};
    requests_race_ = !overlapping_routes(run_once(probe, clock_, seed_, 0).seen.run).empty();
  }
  if (!*requests_race_) return nullptr;
  make_once();
  return reference_;
}

const std::vector<RunRecord>& ReferenceRuns::records() {
  const std::scoped_lock lock(mutex_);
  make_once();
  return records_;
}

std::shared_ptr<const Reference> ReferenceRuns::with_derived_numbers() {
  const std::scoped_lock lock(mutex_);
  make_once();
  if (!reference_ || reference_->derived_numbers) return reference_;
  std::vector<Run> altered;
  for (const Scenario& probe : with_other_replies(scenario_)) {
    RunRecord record = run_once(probe, clock_, seed_, 0, reference_.get());
    if (is_of_use(record)) altered.push_back(std::move(record.seen.run));
  }
  // Last, so that a clock which moved on during the others has moved on here too.
  const RunRecord slow = run_once(with_slow_replies(scenario_), clock_, seed_, 0, reference_.get());
  auto richer = std::make_shared<Reference>(*reference_);
  richer->derived_numbers =
      is_of_use(slow) ? derived_numbers(*reference_, altered, slow.seen.run) : Reference::Digests{};
  return reference_ = std::move(richer);
}

}  // namespace brownout
