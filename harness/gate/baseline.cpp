#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>

#include "harness/gate/gate.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

fs::path whole_path(const std::string& path) {
  return (fs::absolute(path.empty() ? "." : path) / "").lexically_normal().parent_path();
}

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::set<fs::path> files_left_out(const Results& results) {
  std::set<fs::path> files;
  for (const auto& file : results.left_out) files.insert(whole_path(file));
  return files;
}

/// An absolute path may lead into another checkout, where the file says nothing of this one.
bool is_still_here(const ScenarioResult& before) {
  std::error_code ignored;
  return fs::path(before.file).is_relative() && fs::exists(before.file, ignored);
}

/// For each scenario, the one of the baseline that it continues: by its file, or else by its name, so that a
/// file may be moved or a scenario renamed, and the baseline may come from another checkout.
std::vector<const ScenarioResult*> predecessors(const Results& baseline, const Results& results) {
  std::vector<const ScenarioResult*> found(results.scenarios.size());
  std::set<const ScenarioResult*> taken;
  const auto pair_by = [&](auto identity) {
    std::multimap<std::string, const ScenarioResult*> free;
    for (const auto& before : baseline.scenarios) {
      if (!taken.contains(&before)) free.emplace(identity(before), &before);
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto name = identity(results.scenarios[i]);
      const auto match = free.lower_bound(name);
      if (found[i] || match == free.end() || match->first != name) continue;
      taken.insert(found[i] = free.extract(match).mapped());
    }
  };
  pair_by([](const ScenarioResult& scenario) { return whole_path(scenario.file).string(); });
  // One that was only left out of this run has not moved, whoever shares its name.
  const auto left_out = files_left_out(results);
  for (const auto& before : baseline.scenarios) {
    if (left_out.contains(whole_path(before.file)) || is_still_here(before)) taken.insert(&before);
  }
  pair_by([](const ScenarioResult& scenario) { return scenario.name; });
  return found;
}

bool failed(const ScenarioResult* scenario, const std::string& id) {
  return scenario && std::ranges::any_of(scenario->checks, [&](const CheckResult& check) {
           return check.id == id && check.status == Status::fail;
         });
}

std::int64_t tokens_in(const ScenarioResult& scenario) {
  std::int64_t tokens = 0;
  for (const auto& run : scenario.history.runs) {
    for (const auto& exchange : run.exchanges) tokens += exchange.tokens;
  }
  return tokens;
}

void compare(const ScenarioResult* before, const ScenarioResult& now, std::vector<Change>& changes) {
  const auto note = [&](ChangeKind kind, std::string text) {
    changes.push_back({now.name, kind, std::move(text)});
  };
  for (const auto& check : now.checks) {
    // A check that is newer than the baseline may only be another view of a failure that it knows.
    const bool is_newer = before && before->verdict == Verdict::fail && check.traits &&
                          std::ranges::count(before->checks, check.id, &CheckResult::id) == 0;
    if (check.status == Status::fail && !failed(before, check.id) && !is_newer)
      note(ChangeKind::regressed, fmt::format("{}: {}", check.id, check.message));
    if (check.status == Status::pass && failed(before, check.id))
      note(ChangeKind::fixed, check.id + " passes now");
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

using Moves = std::map<fs::path, fs::path>;

/// Where the baseline's folders are now, if it was recorded in another checkout or from another folder.
Moves moved_folders(const Results& results, const std::vector<const ScenarioResult*>& continued) {
  Moves moves;
  for (std::size_t i = 0; i < continued.size(); ++i) {
    if (!continued[i]) continue;
    fs::path was = whole_path(continued[i]->file).parent_path();
    fs::path is = whole_path(results.scenarios[i].file).parent_path();
    for (; moves.emplace(was, is).second && was.filename() == is.filename(); is = is.parent_path())
      was = was.parent_path();
  }
  return moves;
}

fs::path after(const Moves& moves, const fs::path& file) {
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (moves.contains(folder)) return moves.at(folder) / file.lexically_relative(folder);
  }
  return file;
}

void find_vanished(const Results& baseline, const Results& results,
                   const std::vector<const ScenarioResult*>& continued, std::vector<Change>& changes) {
  const Moves moves = moved_folders(results, continued);
  const std::set<const ScenarioResult*> present(continued.begin(), continued.end());
  const auto left_out = files_left_out(results);
  for (const auto& before : baseline.scenarios) {
    fs::path file = whole_path(before.file);
    const auto was_run = [&](const std::string& folder) { return is_within(file, whole_path(folder)); };
    if (std::ranges::none_of(results.folders, was_run) && !is_still_here(before)) file = after(moves, file);
    if (present.contains(&before) || left_out.contains(file) ||
        std::ranges::none_of(results.folders, was_run))
      continue;
    changes.push_back({before.name, ChangeKind::vanished,
                       before.file + " is gone. If that is meant, record the baseline again"});
  }
}

}  // namespace

std::vector<Change> changes_since(const Results& baseline, const Results& results) {
  std::vector<Change> changes;
  const auto continued = predecessors(baseline, results);
  for (std::size_t i = 0; i < continued.size(); ++i) compare(continued[i], results.scenarios[i], changes);
  if (!results.interrupted) find_vanished(baseline, results, continued, changes);
  return changes;
}

}  // namespace brownout
