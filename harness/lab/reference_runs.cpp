#include "harness/lab/reference_runs.hpp"

#include "core/identity/identity.hpp"
#include "core/identity/learn.hpp"
#include "core/model/describe.hpp"
#include "harness/checks/result/reference_output.hpp"
#include "harness/lab/variations.hpp"

namespace brownout {
namespace {

bool is_of_use(const Trace& trace) {
  const Run& run = trace.seen.run;
  return trace.error.empty() && !run.exchanges.empty() && !run.cut_short &&
         std::ranges::none_of(run.calls, &Call::stopped);
}

/// What a run did with the requests of one route and method.
struct WorkDone {
  std::map<std::uint64_t, const Exchange*> paths;
  int writes = 0;

  /// Polls and batches vary a little in number from run to run, and paths do not.
  bool is_less_than(const WorkDone& other) const {
    return paths.size() < other.paths.size() || writes * 2 < other.writes;
  }
};

std::map<std::uint64_t, WorkDone> work_in(const Run& run, const Reference& learnt, const World& world) {
  std::map<std::uint64_t, WorkDone> work;
  for (const Exchange& exchange : run.exchanges) {
    const ReferenceCounts* counts = learnt.counts_of(exchange.call, identify(exchange, &learnt).target);
    // A service may rightly set its database up only once.
    if (exchange.is_bytes() && exchange.call == 0) continue;
    if (counts && counts->optional) continue;
    const RequestIdentity identity = identify(exchange, nullptr);
    WorkDone& done = work[identity.scope];
    done.paths.emplace(identity.target, &exchange);
    if (world.has_external_server() && exchange.may_change_server()) ++done.writes;
  }
  return work;
}

}  // namespace

ReferenceRuns::ReferenceRuns(Lab& lab, Lab::WorldPointer world, Plan plan)
    : lab_(lab), world_(std::move(world)), plan_(std::move(plan)) {
  plan_.faults.clear();
  plan_.run = 0;
  plan_.closes_idle_connections = false;
}

void ReferenceRuns::make_once() {
  if (!traces_.empty()) return;
  std::vector<Trace> traces;
  traces.push_back(lab_.run(world_, plan_));
  if (is_of_use(traces[0])) {
    // With another seed and at another time, so that ids and timestamps show as what they are.
    Plan later = plan_;
    later.run = 1;
    later.starts_later = true;
    traces.push_back(lab_.run(world_, later));
  }
  if (is_of_use(traces.back())) {
    Reference learnt = learn_reference({traces[0].seen.run, traces[1].seen.run}, facts_of(world_->mocks));
    leftover_ = find_leftover(learnt);
    if (leftover_.empty()) reference_ = std::make_shared<Reference>(std::move(learnt));
  }
  traces_ = std::move(traces);
}

std::string ReferenceRuns::find_leftover(const Reference& learnt) {
  // What is left out by chance comes again within so many runs.
  constexpr int most_runs = 8;
  auto lacking = work_in(learnt.runs[0], learnt, *world_);
  const auto drop_what_is_done_in = [&](const Run& run) {
    auto work = work_in(run, learnt, *world_);
    std::erase_if(lacking, [&](const auto& first) { return !work[first.first].is_less_than(first.second); });
  };
  drop_what_is_done_in(learnt.runs[1]);
  Plan again = plan_;
  for (again.run = 2; again.run < most_runs && !lacking.empty(); ++again.run)
    drop_what_is_done_in(lab_.run(world_, again).seen.run);
  if (lacking.empty() || (!world_->has_external_server() && !world_->shares_files && find_race())) return "";

  const auto& [scope, first] =
      *std::ranges::max_element(lacking, {}, [](const auto& one) { return one.second.writes; });
  auto paths = first.paths;
  const WorkDone second = work_in(learnt.runs[1], learnt, *world_)[scope];
  std::erase_if(paths,
                [&](const auto& path) { return paths.size() > 1 && second.paths.contains(path.first); });
  return fmt::format(
      "with no fault, the second run did less than the first, and so did all later ones: they lack {}. "
      "No fault would ever meet that.\n{}",
      describe(*paths.begin()->second), cures_for_leftovers);
}

bool ReferenceRuns::find_race() {
  if (!requests_race_) {
    Plan probe = with_slow_replies(plan_);
    probe.load = {};
    probe.time_limit = std::chrono::seconds{5};
    requests_race_ = !overlapping_routes(lab_.run(world_, probe).seen.run).empty();
  }
  return *requests_race_;
}

std::shared_ptr<const Reference> ReferenceRuns::reference() {
  const std::scoped_lock lock(mutex_);
  make_once();
  return reference_;
}

bool ReferenceRuns::requests_race() {
  const std::scoped_lock lock(mutex_);
  return find_race();
}

const std::vector<Trace>& ReferenceRuns::traces() {
  reference();
  return traces_;
}

const std::string& ReferenceRuns::leftover() {
  reference();
  return leftover_;
}

std::shared_ptr<const Reference> ReferenceRuns::with_derived_numbers() {
  const std::scoped_lock lock(mutex_);
  make_once();
  if (!reference_ || reference_->derived_numbers) return reference_;
  std::vector<Run> altered;
  for (const Plan& probe : with_other_replies(plan_, world_->mocks)) {
    Trace trace = lab_.run(world_, probe, reference_.get());
    if (is_of_use(trace)) altered.push_back(std::move(trace.seen.run));
  }
  // Last, so that a clock which moved on during the others has moved on here too.
  const Trace slow = lab_.run(world_, with_slow_replies(plan_), reference_.get());
  auto richer = std::make_shared<Reference>(*reference_);
  richer->derived_numbers =
      is_of_use(slow) ? derived_numbers(*reference_, altered, slow.seen.run) : Reference::Digests{};
  return reference_ = std::move(richer);
}

}  // namespace brownout
