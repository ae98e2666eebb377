#include "harness/gate/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "harness/gate/merge_explorations.hpp"
#include "harness/policy/policy_cards.hpp"

namespace brownout {
namespace {

using Part = NamedResults::value_type;

void check_shards(const std::vector<Part*>& shards) {
  const auto& [first_file, first] = *shards.front();
  std::map<int, std::string> files;
  for (const Part* part : shards) {
    const auto& [file, results] = *part;
    const Shard& shard = *results.shard;
    if (shard.suite != first.shard->suite || shard.count != first.shard->count) {
      throw BadInput(fmt::format(
          "{} and {} are not shards of one run: their scenario files, commands, seeds or shard counts differ",
          first_file, file));
    }
    if (const auto [earlier, added] = files.emplace(shard.index, file); !added) {
      throw BadInput(fmt::format("shard {}/{} is repeated: it is in {} and in {}", shard.index, shard.count,
                                 earlier->second, file));
    }
    if (results.interrupted || shard.positions.size() != results.scenarios.size()) {
      throw BadInput(
          fmt::format("shard {}/{} in {} did not finish. Run it again", shard.index, shard.count, file));
    }
  }
  for (int index = 1; index <= first.shard->count; ++index) {
    if (!files.contains(index))
      throw BadInput(fmt::format("shard {}/{} is missing. Give the results.json of every shard", index,
                                 first.shard->count));
  }
}

void join_shards(std::vector<Part*> shards, Results& merged) {
  check_shards(shards);
  if (std::ranges::all_of(shards, [](const Part* part) { return part->second.exploration.has_value(); })) {
    Results whole;
    std::ranges::sort(shards, {}, [](const Part* part) { return part->second.shard->index; });
    for (Part* part : shards) add_explored_shard(whole, std::move(part->second));
    return append_results(merged, std::move(whole));
  }
  std::multimap<int, ScenarioResult*> in_order;
  for (Part* part : shards) {
    Results& results = part->second;
    for (std::size_t i = 0; i < results.scenarios.size(); ++i)
      in_order.emplace(results.shard->positions[i], &results.scenarios[i]);
    if (results.shard->index == 1) merged.seed = results.seed;
  }
  for (const auto& [position, scenario] : in_order) merged.scenarios.push_back(std::move(*scenario));
}

void refuse_repeats(const Results& merged) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> seen;
  for (const auto& scenario : merged.scenarios) {
    if (seen.emplace(scenario.file, scenario.name, scenario.reproduce).second) continue;
    throw BadInput(fmt::format(R"(the scenario "{}" is repeated: it is in more than one of these results)",
                               scenario.name));
  }
}

}  // namespace

Results merge(NamedResults parts) {
  Results merged{.program = parts.front().second.program, .seed = parts.front().second.seed, .scoring = 0};
  std::vector<Part*> shards;
  std::set<std::string> folders;
  std::set<std::string> left_out;
  for (auto& part : parts) {
    Results& results = part.second;
    merged.scoring = std::max(merged.scoring, results.scoring);
    merged.wall += results.wall;
    merged.date = std::max(merged.date, results.date);
    if (results.program != merged.program && !results.scenarios.empty()) merged.program.clear();
    merged.interrupted = merged.interrupted || results.interrupted;
    folders.insert(results.folders.begin(), results.folders.end());
    left_out.insert(results.left_out.begin(), results.left_out.end());
    if (results.policy) merged.policy = results.policy;
    if (results.policies) merged.policies = results.policies;
    if (results.coverage) merged.coverage = results.coverage;
    for (const auto& warning : results.warnings) add_once(merged.warnings, warning);
    if (results.shard) {
      shards.push_back(&part);
    } else {
      append_results(merged, std::move(results));
    }
  }
  if (!shards.empty()) join_shards(shards, merged);
  if (parts.size() > 1) refuse_repeats(merged);
  for (const auto& scenario : merged.scenarios) left_out.erase(scenario.file);
  merged.folders.assign(folders.begin(), folders.end());
  merged.left_out.assign(left_out.begin(), left_out.end());
  if (merged.policy && parts.size() > 1) add_policy_cards(merged);
  return merged;
}

}  // namespace brownout
