#include "harness/gate/pairing.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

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

bool is_audit(const Results& results) { return results.coverage || results.policy; }

}  // namespace

Pairing pair_scenarios(const Results& baseline, const Results& results) {
  Pairing pairing{predecessors(baseline, results)};
  const Moves moves = moved_folders(results, pairing.continued);
  const std::set<const ScenarioResult*> present(pairing.continued.begin(), pairing.continued.end());
  const auto left_out = files_left_out(results);
  for (const auto& before : baseline.scenarios) {
    if (present.contains(&before)) continue;
    fs::path file = whole_path(before.file);
    const auto was_run = [&](const std::string& folder) { return is_within(file, whole_path(folder)); };
    if (std::ranges::none_of(results.folders, was_run) && !is_still_here(before)) file = after(moves, file);
    std::error_code ignored;
    if (results.interrupted || left_out.contains(file)) {
      pairing.not_run.push_back(&before);
    } else if (is_audit(baseline) && before.file.starts_with("audit/") && !is_still_here(before)) {
      // Under other names, its request may still be there.
      const bool same_names =
          baseline.coverage && results.coverage && baseline.coverage->naming == results.coverage->naming;
      (!is_audit(results) ? pairing.not_run
       : same_names       ? pairing.vanished
                          : pairing.missing)
          .push_back(&before);
    } else if (std::ranges::any_of(results.folders, was_run)) {
      pairing.vanished.push_back(&before);
    } else {
      (fs::exists(file, ignored) ? pairing.not_run : pairing.missing).push_back(&before);
    }
  }
  return pairing;
}

}  // namespace brownout
