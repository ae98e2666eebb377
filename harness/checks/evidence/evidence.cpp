#include "harness/checks/evidence/evidence.hpp"

#include <algorithm>

namespace brownout {

Evidence::Evidence(const History& observed, const Expectations& expected, Duration slack)
    : history(observed),
      expect(expected),
      reference(observed.learnt.reference.get()),
      allowance(observed.allowance + slack),
      routes(observed.routes) {
  runs.reserve(history.runs.size());
  for (const auto& run : history.runs) runs.emplace_back(run, static_cast<int>(runs.size()) + 1, allowance);
  std::array<const RunEvidence*, 2> in_reference{};
  reference_runs_.reserve(in_reference.size());
  for (std::size_t i = 0; reference && i < in_reference.size(); ++i)
    in_reference.at(i) = &reference_runs_.emplace_back(reference->runs.at(i), 0, allowance);
  for (const auto& run : runs) {
    const ServerState& server = server_states_.emplace_back(run.run, reference);
    for (int number = 0; number <= std::ssize(run.run.calls); ++number)
      build_operations(work.emplace_back(CallWork{run, server, run.call(number), number, reference,
                                                  in_reference, history.learnt.reference_is_on_doubt}),
                       routes, history.learnt);
  }
}

std::span<const CallWork> Evidence::work_of(const RunEvidence& run) const {
  const auto own =
      std::ranges::equal_range(work, run.number, {}, [](const CallWork& one) { return one.run.number; });
  return {own.begin(), own.end()};
}

bool Evidence::refusal_may_hide_undo(const RunEvidence& run, const Effect& effect) const {
  const Call* call = run.call(run.commit_of(effect).call);
  return std::ranges::any_of(routes.undos_of(effect.route), [&](std::string_view undo) {
    return run.met_refusal(undo.substr(0, undo.find('.')), effect.commit,
                           call ? call->end : run.run.duration);
  });
}

bool Evidence::is_live(const Operation& operation, const Effect& effect) const {
  if (effect.undone_by != 0) return false;
  if (!routes[effect.route].expires) return true;
  if (effect.found) return true;
  return operation.answered && operation.last().effect != 0 && &effect == operation.effects.back();
}

bool undo_always_failed(const RunEvidence& run, const Effect& effect) {
  const auto& undos = run.undos_of(effect);
  // An undo that was only slow, and then found nothing, came too early.
  const auto met_fault = [](const Exchange* undo) {
    return !undo->fault.empty() && (undo->failed || undo->status != 404);
  };
  // A crash is no sign that the undo cannot get through.
  return !undos.empty() && undos.back()->symptom != Symptom::crash && std::ranges::all_of(undos, met_fault);
}

}  // namespace brownout
