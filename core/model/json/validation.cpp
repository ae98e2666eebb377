#include "core/model/json/validation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/model/json/results_json.hpp"

namespace brownout {
namespace {

void require_scores_in_range(const Score& score, std::string_view place) {
  const auto too_high = [](std::optional<int> points) { return points > 100; };
  if (too_high(score.overall) || std::ranges::any_of(score.dimensions, too_high)) {
    throw BadResults{fmt::format("damaged at {}: expected scores from 0 to 100", place)};
  }
}

}  // namespace

void require_consistent(const Results& results) {
  require_scores_in_range(results.score, "score");
  for (std::size_t index = 0; index < results.scenarios.size(); ++index) {
    const ScenarioResult& scenario = results.scenarios[index];
    require_scores_in_range(scenario.score, fmt::format("scenarios[{}].score", index));
    for (std::size_t run = 0; run < scenario.history.runs.size(); ++run) {
      for (int id = 0; const Exchange& exchange : scenario.history.runs[run].exchanges) {
        if (exchange.id == ++id) continue;
        throw BadResults{fmt::format("damaged at scenarios[{}].runs[{}].exchanges[{}].id: expected {}", index,
                                     run, id - 1, id)};
      }
    }
  }
  if (results.shard && (results.shard->index < 1 || results.shard->index > results.shard->count)) {
    throw BadResults{"damaged at shard.index: expected a number from 1 to the count"};
  }
}

}  // namespace brownout
