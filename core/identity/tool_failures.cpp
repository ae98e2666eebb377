#include "core/identity/tool_failures.hpp"

namespace brownout {

bool follows_failed_tool(const Run& run, const Exchange& request) {
  constexpr int most_looked_at = 200;
  std::set<int> answered;
  for (int id = request.id - 1; id > std::max(request.id - most_looked_at, 0); --id) {
    const Exchange& before = run.exchanges[id - 1];
    if (before.call != request.call || before.chain == request.chain || answered.contains(before.chain))
      continue;
    if (before.detail.turn) return false;
    if (before.failed || (before.ending == Ending::open && before.symptom == Symptom::hang)) return true;
    if (!before.may_change_server()) return false;
    answered.insert(before.chain);
  }
  return false;
}

}  // namespace brownout
