#include "harness/search/audit/new_items.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/scenario/toml/writer.hpp"

namespace brownout {
namespace {

std::set<std::string> reads_that_assume(const MockSpec& mocks) {
  std::set<std::string> names;
  for (const RouteSpec& route : mocks.routes) {
    const auto& resource = route.resource;
    if (resource && resource->action == ResourceSpec::Action::read && resource->exists &&
        !mocks.upstreams[route.upstream].is_real())
      names.insert(route.name);
  }
  return names;
}

/// Nothing if the program did not succeed.
std::optional<std::ptrdiff_t> writes_done_in(const Run& run) {
  if (run.calls.empty() || !are_all_successes(run.calls)) return std::nullopt;
  return std::ranges::count_if(run.exchanges,
                               [](const Exchange& one) { return one.effect != 0 || one.detail.carried_out; });
}

}  // namespace

Scenario with_items_left_to_create(const std::function<Scenario(const std::string& keys)>& load, Lab& lab) {
  constexpr int most_tries = 8;
  std::string keys;
  Scenario best = load(keys);
  auto untried = reads_that_assume(best.world->mocks);
  if (untried.empty()) return best;
  Run seen = lab.run(best.world, best.plan_for(0)).seen.run;
  for (int tries = 0; tries < most_tries; ++tries) {
    const auto read = std::ranges::find_if(seen.exchanges,
                                           [&](const Exchange& one) { return untried.contains(one.route); });
    if (read == seen.exchanges.end()) break;
    untried.erase(read->route);
    const std::string more =
        fmt::format("{}route.{}.{}.resource.exists = false\n", keys, toml_string(read->upstream),
                    toml_string(read->route.substr(read->upstream.size() + 1)));
    Scenario trial = load(more);
    Run run = lab.run(trial.world, trial.plan_for(0)).seen.run;
    if (writes_done_in(run) <= writes_done_in(seen)) continue;
    keys = more;
    best = std::move(trial);
    seen = std::move(run);
  }
  return best;
}

}  // namespace brownout
