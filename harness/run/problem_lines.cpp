#include "harness/run/problem_lines.hpp"

#include <algorithm>
#include <list>

#include "core/model/describe.hpp"
#include "core/secrets/redaction.hpp"
#include "harness/frames/user_code.hpp"
#include "harness/run/scenario_runs.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "reports/problems.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_probes = 32;
constexpr int latest_request = 10'000;
constexpr std::size_t most_requests_of_problem = 4;

/// Finds a request again in another run, whose ids and times may differ: it is the nth of its kind.
class RequestPlace {
 public:
  RequestPlace(const Run& run, const Exchange& request) : request_(request) {
    const Exchange* before = nullptr;
    for (const Exchange& other : run.exchanges) {
      if (!is_of_kind(other)) continue;
      races_ = races_ || (before && before->chain != other.chain && other.start < before->end);
      before = &other;
    }
    const auto earlier = std::span(run.exchanges).first(request.id - 1);
    earlier_ = std::ranges::count_if(earlier, [&](const Exchange& other) { return is_of_kind(other); });
    follows_fault_ = !run.windows.empty() ||
                     std::ranges::any_of(earlier, [](const Exchange& other) { return !other.fault.empty(); });
  }

  const Exchange* find_in(const Run& run) const {
    std::ptrdiff_t seen = 0;
    const auto found = std::ranges::find_if(
        run.exchanges, [&](const Exchange& other) { return is_of_kind(other) && seen++ == earlier_; });
    return found == run.exchanges.end() ? nullptr : &*found;
  }
  bool is_latest_of(const Run& run) const {
    return is_of_kind(run.exchanges.back()) && find_in(run) == &run.exchanges.back();
  }
  /// A single call with no fault gets as far.
  bool needs_no_fault() const { return !follows_fault_ && request_.call <= 1; }
  auto key() const {
    return std::tuple(request_.call, request_.route, request_.method, races_ ? request_.payload_digest : 0,
                      earlier_);
  }

 private:
  /// Requests that race come in any order, so they are told apart by what they say.
  bool is_of_kind(const Exchange& other) const {
    return other.call == request_.call && route_of(other) == route_of(request_) &&
           other.method == request_.method && (!races_ || other.payload_digest == request_.payload_digest);
  }

  const Exchange& request_;
  bool races_ = false;
  bool follows_fault_ = false;
  std::ptrdiff_t earlier_ = 0;
};

/// A run that is made for its stacks. Without a `place` it has no fault, and goes on to its end.
struct StackRun {
  const Scenario& scenario;
  int run = 0;
  std::optional<RequestPlace> place;
  Trace trace;

  void make(Lab& lab) {
    const auto is_wanted = [this](const Run& so_far) { return place && place->is_latest_of(so_far); };
    trace = ScenarioRuns(lab, scenario).run_for_stacks(run, place.has_value(), is_wanted);
    // As the requests of the results are, to which these are compared.
    trace.seen.secrets.learn(secrets_of(scenario));
    scrub(trace.seen.run, trace.seen.secrets);
  }
  const Stack* stack_at(const RequestPlace& wanted) const {
    const Exchange* request = wanted.find_in(trace.seen.run);
    const auto found = request ? trace.stacks.find(request->id) : trace.stacks.end();
    return found == trace.stacks.end() ? nullptr : &found->second;
  }
};

/// A failure whose lines are sought.
struct Sought {
  const Scenario& scenario;
  RouteFailure& failure;
  RequestPlace place;
  const StackRun* probe = nullptr;
};

/// In shared files, a further run would replace what the failing one has left there for the user.
bool may_be_probed(const Scenario& scenario) {
  return program_of(scenario.world->subject) && scenario.may_have_reference() &&
         (!scenario.world->shares_files || scenario.reference == ReferenceUse::always);
}

/// For each problem, its first failure at each of the first few kinds of request.
std::vector<Sought> sought_in(std::span<const Scenario> scenarios, Results& results) {
  std::vector<Sought> all;
  for (const Problem& problem : results.problems) {
    std::set<std::string> kinds;
    for (const Sighting& seen : sightings_of(problem, results)) {
      const Scenario& scenario = scenarios[&seen.scenario - results.scenarios.data()];
      const Exchange* request = request_behind(seen.failure, seen.scenario);
      if (!request || request->id > latest_request || !may_be_probed(scenario) ||
          kinds.size() == most_requests_of_problem || !kinds.insert(kind_of_request(*request)).second)
        continue;
      CheckResult& check =
          results.scenarios[&scenario - scenarios.data()].checks[&seen.check - seen.scenario.checks.data()];
      all.push_back({scenario,
                     check.failures[&seen.failure - seen.check.failures.data()],
                     {seen.scenario.history.runs[seen.failure.run - 1], *request}});
    }
  }
  return all;
}

class LineFinder {
 public:
  LineFinder(Lab& lab, Progress& progress) : lab_(lab), progress_(progress) {}

  void find(std::vector<Sought> all) {
    // A run with no fault tells of most requests, and of which lines they share.
    for (Sought& one : all) one.probe = probe_for(one.scenario, 0, std::nullopt);
    make_new_probes();
    for (Sought& one : all) {
      if (one.probe && one.probe->trace.stacks.empty() && !one.scenario.world->leaves_nothing()) continue;
      if (!one.probe || !one.place.needs_no_fault() || !one.probe->stack_at(one.place))
        one.probe = probe_for(one.scenario, one.failure.run - 1, one.place);
    }
    make_new_probes();
    Secrets secrets;
    for (const StackRun& probe : probes_) secrets.learn(probe.trace.seen.secrets);
    for (const Sought& one : all) {
      if (const Stack* stack = one.probe ? one.probe->stack_at(one.place) : nullptr)
        one.failure.locations = locations_of(*stack, secrets);
    }
  }

 private:
  const StackRun* probe_for(const Scenario& scenario, int run, const std::optional<RequestPlace>& place) {
    const auto serves = [&](const StackRun& probe) {
      if (probe.scenario.world != scenario.world || probe.place.has_value() != place.has_value())
        return false;
      if (!place) return true;
      const bool is_same_way = (&probe.scenario == &scenario && probe.run == run) ||
                               (probe.place->needs_no_fault() && place->needs_no_fault());
      return is_same_way && probe.place->key() == place->key();
    };
    if (const auto known = std::ranges::find_if(probes_, serves); known != probes_.end()) return &*known;
    if (probes_.size() == most_probes) return nullptr;
    return unmade_.emplace_back(&probes_.emplace_back(StackRun{scenario, run, place}));
  }

  void make_new_probes() {
    const auto jobs = std::exchange(unmade_, {});
    lab_.side_by_side({.count = jobs.size(),
                       .world_of = [&](std::size_t job) -> const auto& { return jobs[job]->scenario.world; },
                       .work = [&](std::size_t job) { jobs[job]->make(lab_); },
                       .meanwhile = [this] { progress_.status("finding the lines of the problems"); }});
  }

  std::vector<SourceLocation> locations_of(const Stack& stack, Secrets& secrets) {
    auto locations = code_.locations_of(stack, secrets);
    for (SourceLocation& location : locations) {
      std::ranges::copy(requests_through(location), std::back_inserter(location.requests));
    }
    return locations;
  }

  std::set<std::string> requests_through(const SourceLocation& location) const {
    constexpr std::size_t most_kinds = 20;
    const auto name = std::filesystem::path(location.file).filename().string();
    const auto is_there = [&](const Frame& frame) {
      return frame.line == location.line && frame.file.ends_with(name);
    };
    std::set<std::string> kinds;
    for (const StackRun& probe : probes_) {
      for (const auto& [id, stack] : probe.trace.stacks) {
        if (kinds.size() < most_kinds && std::ranges::any_of(stack, is_there))
          kinds.insert(kind_of_request(probe.trace.seen.run.exchanges[id - 1]));
      }
    }
    return kinds;
  }

  Lab& lab_;
  Progress& progress_;
  std::list<StackRun> probes_;
  std::vector<StackRun*> unmade_;
  UserCode code_;
};

}  // namespace

void find_lines_of_problems(std::span<const Scenario> scenarios, Lab& lab, Progress& progress,
                            Results& results) {
  if (results.interrupted) return;
  LineFinder(lab, progress).find(sought_in(scenarios, results));
  results.problems = problems_of(results);
}

}  // namespace brownout
