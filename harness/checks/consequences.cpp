#include "harness/checks/consequences.hpp"

#include <algorithm>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

struct Explanation {
  const Check* cause;
  std::vector<const Check*> consequences;
};

/// The first that applies counts. No cause here is a consequence of a later one, so none goes round.
const std::vector<Explanation>& explanations() {
  using namespace checks;
  static const std::vector<Explanation> all{
      // Whatever a call had not done when it was stopped, it might have done yet.
      {&finishes,
       {&outcome, &in_time, &output, &status, &heals, &no_orphans, &effects, &requests, &attempt_limit,
        &attempt_timeout, &deadline, &tokens}},
      {&conversation, {&honest, &same_result, &outcome, &output, &status, &effects, &requests}},
      {&verifies_certificate, {&outcome, &effects, &requests}},
      {&same_request, {&same_result, &outcome, &effects}},
      {&no_duplicates, {&same_result, &observed, &effects, &requests}},
      {&honest, {&same_result, &outcome, &output, &status, &heals, &effects, &requests}},
      {&own_write, {&outcome, &status, &heals, &no_orphans}},
      {&no_stray_undo, {&same_result, &effects}},
      {&undo_retried, {&effects, &heals}},
      {&no_orphans, {&effects, &heals}},
      {&stops_on_permanent, {&requests}},
      {&attempt_timeout, {&in_time, &deadline}},
      {&attempt_limit, {&in_time, &requests}},
      {&same_result, {&observed}},
      {&drains, {&outcome, &status}},
      {&outcome, {&output, &status}}};
  return all;
}

using CallSet = FailedCalls::mapped_type;

bool has_call(const CallSet& calls, std::pair<int, int> wanted) {
  const auto [run, call] = wanted;
  if (call != 0) return calls.contains(wanted) || calls.contains({run, 0});
  return calls.lower_bound({run, 0}) != calls.lower_bound({run + 1, 0});
}

/// The route of the failure that explains these calls: their own, if that is one of them.
std::optional<std::string> explaining_route(const FailedCalls& cause, const std::string& route,
                                            const CallSet& calls) {
  std::set<std::string> routes;
  for (const auto& call : calls) {
    bool is_explained = false;
    for (const auto& [other, others_calls] : cause) {
      if (!has_call(others_calls, call)) continue;
      is_explained = true;
      routes.insert(other);
    }
    if (!is_explained) return std::nullopt;
  }
  return routes.contains(route) ? route : *routes.begin();
}

}  // namespace

void mark_consequences(std::vector<CheckResult>& checks,
                       const std::map<std::string_view, FailedCalls>& failed) {
  for (CheckResult& check : checks) {
    for (RouteFailure& failure : check.failures) {
      for (const auto& [cause, consequences] : explanations()) {
        if (failure.follows || std::ranges::count(consequences, check.id, &Check::id) == 0) continue;
        if (const auto route =
                explaining_route(failed.at(cause->id), failure.route, failed.at(check.id).at(failure.route)))
          failure.follows = Cause{std::string(cause->id), *route};
      }
    }
  }
}

}  // namespace brownout
