#include "harness/run/further_runs.hpp"

#include <algorithm>
#include <span>

#include "harness/run/probes.hpp"

namespace brownout {
namespace {

std::map<std::string, Duration> shortest_holds(const Run& run) {
  std::map<std::string, Duration> holds;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.ending != Ending::client_left) continue;
    Duration& shortest = holds.try_emplace(exchange.route, forever).first->second;
    shortest = std::min(shortest, exchange.end - exchange.start);
  }
  return holds;
}

bool fails_on_other_errors(const Run& run) {
  bool met_one = false;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.status != other_permanent_status || exchange.call == 0) continue;
    if (run.calls.at(exchange.call - 1).outcome == Outcome::success) return false;
    met_one = true;
  }
  return met_one;
}

}  // namespace

bool FurtherRuns::answer(const std::set<Question>& questions, History& history,
                         std::vector<RunRecord>& records) {
  // Behind a proxy each run makes real writes, so only the user's own word allows one more.
  if (scenario_.has_proxy() && scenario_.reference != ReferenceUse::always) return false;
  Learnt& learnt = history.learnt;
  const auto is_new = [&](Question question) {
    return questions.contains(question) && asked_.insert(question).second;
  };
  if (is_new(Question::reference) && add_reference(history)) return true;
  if (is_new(Question::derived_numbers)) {
    learnt.reference = references_.with_derived_numbers();
  } else if (is_new(Question::side_by_side)) {
    learnt.side_by_side = overlapping_routes(probe(with_slow_replies(scenario_), history));
  } else if (is_new(Question::shortest_hold)) {
    learnt.shortest_hold = shortest_holds(probe(with_lasting_waits(scenario_), history));
  } else if (is_new(Question::hedges)) {
    learnt.hedged_routes = hedged_routes(probe(with_late_faults(scenario_), history));
  } else if (is_new(Question::not_found)) {
    learnt.tells_not_found_apart =
        fails_on_other_errors(probe(with_other_permanent_errors(scenario_), history));
  } else {
    return questions.contains(Question::more_runs) && add_runs(history, records);
  }
  return true;
}

std::optional<bool> FurtherRuns::meets(std::size_t fault) const {
  if (!scenario_.may_run_again()) return std::nullopt;
  const RunRecord record = run_once(with_witness(scenario_, fault), clock_, seed_, 0);
  return record.error.empty() ? std::optional(record.witnessed) : std::nullopt;
}

bool FurtherRuns::add_reference(History& history) {
  if (scenario_.reference == ReferenceUse::never || history.learnt.reference) return false;
  history.learnt.reference = references_.reference();
  for (const auto& record : references_.records()) secrets_.learn(record.seen.secrets);
  return history.learnt.reference != nullptr;
}

bool FurtherRuns::add_runs(const History& history, std::vector<RunRecord>& records) {
  constexpr int most_runs = 60;
  constexpr int most_at_once = 12;
  const int made = static_cast<int>(history.runs.size());
  for (int index = made; index < std::min({made * 2, made + most_at_once, most_runs}); ++index)
    records.push_back(run_once(scenario_, clock_, seed_, index, history.learnt.reference.get()));
  return !records.empty();
}

Run FurtherRuns::probe(const Scenario& variant, const History& history) const {
  return run_once(variant, clock_, seed_, 0, history.learnt.reference.get()).seen.run;
}

}  // namespace brownout
