#include "harness/cli/run_selected.hpp"

#include <fmt/format.h>

namespace brownout {

Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, const RunOptions& options,
                   Console& console) {
  Selected selected = select(std::move(scenarios), arguments.selection);
  console.fit(selected.scenarios);
  Suite suite = run_suite(selected.scenarios, options, console);
  suite.results.left_out = std::move(selected.left_out);
  suite.results.shard = std::move(selected.shard);
  if (suite.results.shard && options.seed) suite.results.shard->suite += fmt::format("-{}", *options.seed);
  return suite;
}

}  // namespace brownout
