#include "harness/gate/baseline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/gate/accepted.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

const CheckResult* check_in(const ScenarioResult& scenario, const std::string& id) {
  const auto found = std::ranges::find(scenario.checks, id, &CheckResult::id);
  return found == scenario.checks.end() ? nullptr : &*found;
}

bool failed_on(const CheckResult& check, const std::string& route) {
  return std::ranges::count(check.failures, route, &RouteFailure::route) > 0;
}

void mark_known_in(const ScenarioResult& before, ScenarioResult& now) {
  for (auto& check : now.checks) {
    const CheckResult* earlier = check_in(before, check.id);
    for (auto& failure : check.failures) {
      if (earlier && failed_on(*earlier, failure.route)) failure.state = FailureState::known;
    }
    // To take an expectation out is no fix.
    const bool is_comparable = check.status == Status::pass || before.expect_json == now.expect_json;
    if (earlier && earlier->status == Status::fail && is_comparable && is_clear(check, now))
      check.fixed = true;
  }
}

/// In one run, since a check may ask for more of those.
std::int64_t tokens_in(const ScenarioResult& scenario) {
  std::int64_t tokens = 0;
  for (const auto& run : scenario.history.runs) {
    for (const auto& exchange : run.exchanges) tokens += exchange.tokens;
  }
  return tokens / std::max<std::int64_t>(std::ssize(scenario.history.runs), 1);
}

void compare(const ScenarioResult* before, const ScenarioResult& now, std::vector<Change>& changes) {
  const auto note = [&](ChangeKind kind, std::string text) {
    changes.push_back({now.name, kind, std::move(text), now.file});
  };
  for (const auto& check : now.checks) {
    const auto fresh = std::ranges::find(check.failures, FailureState::fresh, &RouteFailure::state);
    if (fresh != check.failures.end())
      note(ChangeKind::regressed, fmt::format("{}: {}", check.id, fresh->message));
    if (check.fixed)
      note(ChangeKind::fixed,
           check.id +
               (check.status == Status::pass ? " passes now" : " no longer fails: it has nothing to judge"));
  }
  if (!before) return note(ChangeKind::added, "not in the baseline");
  // Real times always differ a little.
  const Duration noise =
      std::max(time_in(*before) / 10, now.history.allowance * std::ssize(now.history.runs));
  if (std::chrono::abs(time_in(now) - time_in(*before)) > noise) {
    note(ChangeKind::time,
         fmt::format("{}, was {}", rounded_time(time_in(now)), rounded_time(time_in(*before))));
  }
  if (requests_in(now) != requests_in(*before))
    note(ChangeKind::requests,
         fmt::format("{}, was {}", counted(requests_in(now), "request"), requests_in(*before)));
  if (tokens_in(now) != tokens_in(*before))
    note(ChangeKind::tokens, fmt::format("{}, was {}", counted(tokens_in(now), "token"), tokens_in(*before)));
}

}  // namespace

void mark_known(const Results& baseline, const Pairing& pairing, Results& results) {
  for (std::size_t i = 0; i < results.scenarios.size(); ++i) {
    if (pairing.continued[i]) mark_known_in(*pairing.continued[i], results.scenarios[i]);
  }
  auto& warnings = results.gate.warnings;
  if (!pairing.missing.empty()) {
    warnings.push_back(
        fmt::format("the baseline has {} whose file is gone, such as {}. If that is meant, record it again",
                    counted(pairing.missing.size(), "scenario"), pairing.missing.front()->file));
  } else if (pairing.not_run.size() == baseline.scenarios.size() && !results.scenarios.empty() &&
             !results.shard) {
    warnings.emplace_back("none of these scenarios is in the baseline");
  }
}

std::vector<Change> changes_since(const Pairing& pairing, const Results& results) {
  std::vector<Change> changes;
  for (std::size_t i = 0; i < results.scenarios.size(); ++i)
    compare(pairing.continued[i], results.scenarios[i], changes);
  for (const ScenarioResult* gone : pairing.vanished)
    changes.push_back({gone->name, ChangeKind::vanished,
                       gone->file + " is gone. If that is meant, record the baseline again", gone->file});
  return changes;
}

std::optional<std::string> token_growth_beyond(int percent, const Pairing& pairing, const Results& results) {
  std::vector<std::string> grown;
  for (std::size_t i = 0; i < results.scenarios.size(); ++i) {
    if (!pairing.continued[i]) continue;
    const auto [before, now] = std::pair(tokens_in(*pairing.continued[i]), tokens_in(results.scenarios[i]));
    if (now * 100 > before * (100 + percent))
      grown.push_back(fmt::format(R"("{}": {}, was {})", results.scenarios[i].name, now, before));
  }
  if (grown.empty()) return std::nullopt;
  return fmt::format("{} used over {}% more tokens than in the baseline ({}{})",
                     counted(grown.size(), "scenario"), percent, grown.size() > 1 ? "such as " : "",
                     grown.front());
}

std::string baseline_obstacle(const Results& results) {
  if (results.interrupted) return "the run was interrupted";
  for (const auto& scenario : results.scenarios) {
    const auto unfinished = [](const CheckResult& check) { return check.failure().hides_rest; };
    if (scenario.verdict == Verdict::error || scenario.verdict == Verdict::inconclusive) {
      return fmt::format(R"(the verdict of "{}" is {})", scenario.name, name_of(scenario.verdict));
    }
    if (const auto check = std::ranges::find_if(scenario.checks, unfinished); check != scenario.checks.end())
      return fmt::format(R"("{}" failed `{}`, so the rest of it was not seen)", scenario.name, check->id);
  }
  return "";
}

Results updated_baseline(const Results& baseline, Results results) {
  for (const ScenarioResult* kept : pair_scenarios(baseline, results).not_run) {
    results.scenarios.push_back(*kept);
    std::erase(results.left_out, kept->file);
  }
  // Without these, the scenarios of an audit would not be known for what they are.
  if (!results.coverage && !results.policy) {
    results.coverage = baseline.coverage;
    results.policy = baseline.policy;
  }
  return results;
}

}  // namespace brownout
