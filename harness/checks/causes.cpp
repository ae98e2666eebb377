#include "harness/checks/causes.hpp"

#include <algorithm>

namespace brownout {
namespace {

bool has_field(const Exchange& exchange, std::string_view prefix) {
  return std::ranges::any_of(exchange.detail.request.fields,
                             [&](const Field& field) { return field.name.starts_with(prefix); });
}

bool offers_tools(const Exchange& exchange) {
  return has_field(exchange, "json.tools") || has_field(exchange, "json.toolConfig.tools");
}

/// A write came straight after a turn that was cut off, or whose call could not be run.
bool ran_bad_call(const CallWork& work) {
  return std::ranges::any_of(work.run.effects_in_call[work.number], [&](const Effect* effect) {
    const Exchange* turn = work.run.turn_before(work.run.commit_of(*effect));
    return turn && (turn->symptom == Symptom::bad_call || turn->symptom == Symptom::cut_answer);
  });
}

}  // namespace

bool fallback_lost_tools(const CallWork& work) {
  bool tools_are_owed = false;
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    for (const Exchange* attempt : chain->attempts) {
      if (!attempt->detail.request.asks_model) continue;
      if (tools_are_owed && !attempt->failed && !offers_tools(*attempt)) return true;
      if (offers_tools(*attempt)) tools_are_owed = attempt->failed && !attempt->model_misbehaved();
    }
  }
  return false;
}

bool suffers_from_earlier_call(const RunEvidence& run, int call) {
  const Exchange* struck = run.first_struck();
  const auto met_fault = [](const Chain* chain) { return !chain->first().fault.empty(); };
  return struck && struck->start < run.call(call)->start && !run.run.calls_mixed &&
         std::ranges::none_of(run.chains_in_call[call], met_fault);
}

Advice cause_in_deliveries(const Run& run) {
  for (const Call& call : run.calls) {
    for (const CallRequest& request : call.requests) {
      if (!request.fault.empty())
        return request.fault == "reorder" ? causes::trusts_order : causes::acts_twice;
    }
  }
  return {};
}

Advice cause_of_other_result(const CallWork& work) {
  if (work.call && work.call->met_own_fault()) return cause_in_deliveries(work.run.run);
  const auto ends_at_redirect = [](const Chain* chain) {
    return chain->last().failed && chain->last().status / 100 == 3;
  };
  if (std::ranges::any_of(work.run.chains_in_call[work.number], ends_at_redirect))
    return causes::ignores_redirect;
  if (ran_bad_call(work)) return causes::runs_bad_call;
  if (fallback_lost_tools(work)) return causes::loses_tools;
  return work.call && work.call->crashes > 0 ? causes::skips_step_after_restart : Advice{};
}

}  // namespace brownout
