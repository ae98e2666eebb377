#include "harness/lab/reference_runs.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/identity/chains.hpp"
#include "core/identity/chatter.hpp"
#include "core/identity/identity.hpp"
#include "core/identity/learn.hpp"
#include "core/model/describe.hpp"
#include "harness/checks/judge.hpp"
#include "harness/checks/products/products.hpp"
#include "harness/checks/result/derived_numbers.hpp"
#include "harness/lab/variations.hpp"

namespace brownout {
namespace {

bool is_of_use(const Trace& trace, const World& world) {
  const Run& run = trace.seen.run;
  const bool did_something = !run.exchanges.empty() || !run.chatter.empty() || world.has_named_calls();
  return trace.error.empty() && did_something && !run.cut_short &&
         std::ranges::none_of(run.calls, &Call::stopped);
}

/// What a run did with the requests of one route and method.
struct ScopeWork {
  std::map<std::uint64_t, const Exchange*> paths;
  int writes = 0;

  /// Polls and batches vary a little in number from run to run, and paths do not.
  bool is_less_than(const ScopeWork& other) const {
    return paths.size() < other.paths.size() || writes * 2 < other.writes;
  }
};

std::map<std::uint64_t, ScopeWork> work_in(const Run& run, const Reference& learnt, const World& world) {
  std::map<std::uint64_t, ScopeWork> work;
  for (const Exchange& exchange : run.exchanges) {
    const ReferenceCounts* counts = learnt.counts_of(exchange.call, identify(exchange, &learnt).target);
    // A service may rightly set its database up only once.
    if (exchange.is_bytes() && exchange.call == 0) continue;
    if (counts && counts->optional) continue;
    if (has_shape_of(learnt.chatter, exchange)) continue;
    // Its statements may be worded anew in each run.
    const std::uint64_t kind = digest(exchange.method, digest(exchange.upstream));
    const RequestIdentity identity =
        exchange.is_bytes() ? RequestIdentity{kind, kind} : identify(exchange, nullptr);
    ScopeWork& done = work[identity.scope];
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
  Plan first = plan_;
  first.is_studied = true;
  traces.push_back(lab_.run(world_, first));
  if (is_of_use(traces[0], *world_)) {
    // With another seed and at another time, so that ids and timestamps show as what they are.
    Plan later = plan_;
    later.run = 1;
    later.starts_later = true;
    traces.push_back(lab_.run(world_, later));
  }
  if (is_of_use(traces.back(), *world_)) {
    Reference learnt = learn_reference({traces[0].seen.run, traces[1].seen.run}, facts_of(world_->mocks));
    learnt.wall = std::max(traces[0].wall, traces[1].wall);
    learn_products(learnt);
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
  const auto& elsewhere = learnt.runs[0].left.elsewhere;
  auto paths = first.paths;
  const ScopeWork second = work_in(learnt.runs[1], learnt, *world_)[scope];
  std::erase_if(paths,
                [&](const auto& path) { return paths.size() > 1 && second.paths.contains(path.first); });
  return fmt::format(
      "with no fault, the second run did less than the first, and so did all later ones: they lack {}. "
      "No fault would ever meet that.{}\n{}",
      describe(*paths.begin()->second),
      elsewhere.empty()
          ? ""
          : fmt::format(" The first run wrote {}, which is not private.", clip(elsewhere.front(), 300)),
      cures_for_leftovers);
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
  learn_derived_numbers();
  return reference_;
}

bool ReferenceRuns::depends_on(std::uint64_t read) {
  const std::scoped_lock lock(mutex_);
  if (depends_on_.contains(read)) return depends_on_[read];
  Trace trace =
      lab_.run(world_, with_other_reply(plan_, world_->mocks, reference_->runs[0], read), reference_.get());
  if (!is_of_use(trace, *world_)) return depends_on_[read] = true;
  relink(trace.seen.run, *reference_);
  History history{.routes = facts_of(world_->mocks),
                  .runs = {std::move(trace.seen.run)},
                  .learnt = {.reference = reference_}};
  Questions questions;
  bool is_same = ends_as_reference(history, questions);
  if (is_same && questions.kinds.contains(Question::derived_numbers)) {
    learn_derived_numbers();
    history.learnt.reference = reference_;
    is_same = ends_as_reference(history, questions);
  }
  return depends_on_[read] = !is_same;
}

std::shared_ptr<const Rerun> ReferenceRuns::control() {
  const std::scoped_lock lock(mutex_);
  if (control_) return *control_;
  Plan twice = plan_;
  twice.reruns = Reruns::always;
  return *(control_ = lab_.run(world_, twice, reference_.get()).seen.run.rerun);
}

void ReferenceRuns::learn_derived_numbers() {
  if (!reference_ || reference_->derived_numbers) return;
  std::vector<Run> altered;
  for (const Plan& probe : with_other_replies(plan_, world_->mocks)) {
    Trace trace = lab_.run(world_, probe, reference_.get());
    if (is_of_use(trace, *world_)) altered.push_back(std::move(trace.seen.run));
  }
  // Last, so that a clock which moved on during the others has moved on here too.
  const Trace slow = lab_.run(world_, with_slow_replies(plan_), reference_.get());
  auto richer = std::make_shared<Reference>(*reference_);
  richer->derived_numbers =
      is_of_use(slow, *world_) ? derived_numbers(*reference_, altered, slow.seen.run) : Reference::Digests{};
  reference_ = std::move(richer);
}

}  // namespace brownout
