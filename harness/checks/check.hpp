#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/results.hpp"
#include "harness/checks/evidence.hpp"

namespace brownout {

struct CheckMessage {
  std::string seen;
  std::string expected;  ///< completes "expected ...", where `seen` does not say that

  std::string whole() const { return expected.empty() ? seen : seen + "; expected " + expected; }
};

/// One place where a check found something wrong.
struct Violation {
  CheckMessage message;
  int run = 0;
  int call = 0;
  std::vector<int> exchanges;
  std::string_view fix;  ///< if the check's usual one does not fit
};

/// What a check finds as it goes through a history. One violation fails it; with nothing judged it is
/// skipped.
class Tally {
 public:
  /// Something was there to judge.
  void judged() { ++judged_; }
  void fail(Violation violation);
  /// Something was there, but the wire does not tell enough about it.
  void cannot_judge(std::string_view why) { obstacle = why; }
  /// It cannot be told whether this would have passed.
  void undecided(Violation doubt);
  /// Whether this chain's attempts are known for sure; if not, the reason is noted.
  bool can_follow(const Chain& chain);
  void mark(LedgerMark problem) { marks.push_back(problem); }

  int judged_count() const { return judged_; }
  /// `passed` and `nothing` are the messages of a pass and of a skip.
  void conclude(std::string passed, std::string_view nothing);

  Status status = Status::skip;
  Violation finding;
  std::vector<LedgerMark> marks;
  int failures = 0;
  std::string_view obstacle;  ///< why something could not be judged

 private:
  int judged_ = 0;
};

/// A pure function of the history and the expectations, with the words that explain it.
struct Check {
  std::string_view id;
  Dimension dimension = Dimension::recovery;
  bool critical = false;
  CheckTraits traits;
  bool finds_omissions = false;  ///< it fails for what is missing, so it needs the history to its end
  std::string_view title;
  std::string_view why;
  std::string_view fix;
  void (*judge)(const Evidence&, Tally&) = nullptr;
};

std::span<const Check* const> all_checks();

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

inline constexpr std::string_view no_calls = "there were no calls";
inline constexpr std::string_view no_retries = "nothing was retried";

}  // namespace brownout
