#include "harness/checks/score.hpp"

#include <algorithm>
#include <map>

namespace brownout {
namespace {

constexpr int most_with_critical_failure = 49;

/// The mean of the values that are there, rounded down.
class Mean {
 public:
  void add(std::optional<int> value) {
    sum_ += value.value_or(0);
    count_ += value ? 1 : 0;
  }
  std::optional<int> value() const {
    return count_ == 0 ? std::nullopt : std::optional(static_cast<int>(sum_ / count_));
  }

 private:
  std::int64_t sum_ = 0;
  std::int64_t count_ = 0;
};

std::optional<int> dimension_score(const ScenarioResult& result, Dimension dimension) {
  Mean mean;
  for (const auto& check : result.checks) {
    if (check.dimension != dimension) continue;
    if (check.status == Status::fail && (check.critical || check.failure().decisive)) return 0;
    if (check.status == Status::pass || check.status == Status::fail)
      mean.add(check.status == Status::pass ? 100 : 0);
  }
  const auto blinds = [&](const CheckResult& check) {
    return check.dimension == dimension && check.unjudged;
  };
  // A failure was seen, whatever else was not.
  return mean.value() == 100 && std::ranges::any_of(result.checks, blinds) ? std::nullopt : mean.value();
}

int cost_of(const CheckResult& failed) {
  if (failed.is_accepted() || (failed.is_consequence() && !failed.critical)) return 5;
  if (failed.critical) return 60;
  return failed.severity == Severity::policy ? 10 : 30;
}

/// The catalogue decides how many scenarios an audit has, so each check that fails counts once, and a pass
/// does not count.
void score_by_failed_checks(Results& results) {
  std::map<std::pair<Dimension, std::string_view>, int> costs;
  for (const auto& scenario : results.scenarios) {
    for (const auto& check : scenario.checks) {
      int& cost = costs[{check.dimension, check.id}];
      if (check.status == Status::fail) cost = std::max(cost, cost_of(check));
    }
  }
  Score& score = results.score;
  for (auto& points : score.dimensions) points = points ? std::optional(100) : std::nullopt;
  for (const auto& [check, cost] : costs) {
    auto& points = score.dimensions.at(static_cast<std::size_t>(check.first));
    if (points) points = std::max(*points - cost, 0);
  }
  if (score.overall) score.overall = 100;
  for (const auto points : score.dimensions)
    score.overall = points ? std::min(score.overall, points) : score.overall;
}

/// Passing scenarios would dilute it.
void hold_down_for_critical_failures(Results& results) {
  for (const auto& scenario : results.scenarios) {
    for (const auto& check : scenario.checks) {
      if (!check.critical || check.status != Status::fail || check.is_accepted()) continue;
      for (auto* points :
           {&results.score.overall, &results.score.dimensions.at(static_cast<std::size_t>(check.dimension))})
        *points = std::min(*points, std::optional(most_with_critical_failure));
    }
  }
}

}  // namespace

bool judged_nothing(const ScenarioResult& result) {
  return result.verdict == Verdict::pass &&
         std::ranges::count(result.checks, Status::pass, &CheckResult::status) == 0;
}

void score(ScenarioResult& result) {
  const auto any = [&](Status status) {
    return std::ranges::count(result.checks, status, &CheckResult::status) > 0;
  };
  result.score = {};
  if (result.verdict == Verdict::error) return;
  const bool in_doubt = any(Status::inconclusive) || !result.reasons.empty();
  result.verdict = any(Status::fail) ? Verdict::fail : in_doubt ? Verdict::inconclusive : Verdict::pass;
  if (result.verdict == Verdict::inconclusive) return;
  Mean overall;
  for (std::size_t i = 0; i < result.score.dimensions.size(); ++i) {
    overall.add(result.score.dimensions.at(i) = dimension_score(result, static_cast<Dimension>(i)));
  }
  result.score.overall = overall.value();
  if (std::ranges::any_of(result.checks, [](const CheckResult& check) {
        return check.critical && check.status == Status::fail;
      }))
    result.score.overall = std::min(*result.score.overall, most_with_critical_failure);
}

void score(Results& results) {
  Mean overall;
  std::array<Mean, 3> dimensions;
  results.verdict = Verdict::pass;
  for (const auto& scenario : results.scenarios) {
    results.verdict = std::max(results.verdict, scenario.verdict);
    overall.add(scenario.score.overall);
    for (std::size_t i = 0; i < dimensions.size(); ++i) dimensions.at(i).add(scenario.score.dimensions.at(i));
  }
  if (results.exploration && results.exploration->is_inconclusive())
    results.verdict = std::max(results.verdict, Verdict::inconclusive);
  results.score.overall = overall.value();
  std::ranges::transform(dimensions, results.score.dimensions.begin(), &Mean::value);
  if (results.scoring == 0) return;
  results.is_audit() ? score_by_failed_checks(results) : hold_down_for_critical_failures(results);
}

}  // namespace brownout
