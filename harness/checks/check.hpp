#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <string_view>

#include "harness/checks/evidence/evidence.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

/// A pure function of the history and the expectations, with the words that explain it.
struct Check {
  std::string_view id;
  Dimension dimension = Dimension::recovery;
  bool critical = false;
  /// A failure is a matter of policy, unless this finds that the user wrote down what is expected. Without
  /// it, every failure is a defect.
  bool (*policy_unless)(const Expectations&) = nullptr;
  CheckTraits traits;
  bool finds_omissions = false;  ///< it fails for what is missing, so it needs the history to its end
  bool needs_calls = false;      ///< it cannot judge a run that has none, as under `serve`
  bool trusts_chains = false;    ///< a reference could show that what it takes for a retry is none
  bool trusts_success = false;   ///< it takes a success for a claim that the work is done, which a 202 is not
  bool measures_time = false;
  bool pools_runs =
      false;  ///< it may judge the runs as one, so a failure is not that of the run which shows it
  std::string_view title;
  std::string_view why;
  Advice fix;
  void (*judge)(const Evidence&, Tally&) = nullptr;
};

std::span<const Check* const> all_checks();

// For `policy_unless`.
inline bool never(const Expectations& /*expect*/) { return false; }
inline bool is_users_scenario(const Expectations& expect) { return expect.author == Author::user; }
template <auto... part>
bool declares(const Expectations& expect) {
  const auto has_it = [](const ExpectedPolicy& policy) {
    return policy.declared && (policy.*....*part).has_value();
  };
  return is_users_scenario(expect) &&
         (has_it(expect.policy) || std::ranges::any_of(expect.on | std::views::values, has_it));
}

namespace checks {
#define BROWNOUT_CHECK(name) extern const Check name;
#include "harness/checks/checks.inc"
#undef BROWNOUT_CHECK
}  // namespace checks

/// Calls `visit(run, call, number)` for every call, and `visit(run, chain)` for every chain.
template <class Visit>
void each_call(const Evidence& evidence, Visit visit) {
  for (const auto& run : evidence.runs) {
    for (std::size_t i = 0; i < run.run.calls.size(); ++i)
      visit(run, run.run.calls[i], static_cast<int>(i) + 1);
  }
}

template <class Visit>
void each_chain(const Evidence& evidence, Visit visit) {
  for (const auto& run : evidence.runs) {
    for (const auto& chain : run.chains) visit(run, chain);
  }
}

}  // namespace brownout
