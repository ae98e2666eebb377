#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"
#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/checks/questions.hpp"

namespace brownout {

struct CheckMessage {
  std::string seen;
  std::string expected;  ///< completes "expected ...", where `seen` does not say that

  std::string whole() const { return expected.empty() ? seen : seen + "; expected " + expected; }
};

/// What to do about a failure. Of the later parts, a user gets only those that they can follow.
struct Advice {
  std::string_view title;     ///< what the subject does wrong. Failures with the same advice are one problem
  std::string_view program;   ///< the change to the subject
  std::string_view route;     ///< the key of a route that would make it right
  std::string_view scenario;  ///< the same for [expect] or a fault, which an audit writes itself
  std::string_view skip_if;   ///< when the check does not apply

  explicit operator bool() const { return !program.empty(); }
};

/// One place where a check found something wrong, or could not tell.
struct Violation {
  CheckMessage message;
  int run = 0;
  int call = 0;
  std::vector<int> exchanges;
  Advice fix;                    ///< if the check's usual one does not fit
  std::set<std::string> routes;  ///< those that it is about, if not that of its first exchange
  std::vector<DifferingFile> files;
};

/// By route, the runs and calls in which a check failed. Call 0 is any of its run.
using FailedCalls = std::map<std::string, std::set<std::pair<int, int>>>;

/// What a check finds as it goes through a history. It judges as if no question will be answered.
class Tally {
 public:
  explicit Tally(const History& history, bool trusts_success = false)
      : history_(history), trusts_success_(trusts_success) {}

  /// Something was there to judge.
  void judged() { ++judged_; }
  void fail(Violation violation);
  /// Only the first failure on a route is told, so a later one needs no explanation.
  bool has_failed_on(const std::string& route) const { return first_on_route.contains(route); }
  /// The wire does not tell enough about something, so the check cannot pass. The message gives the line that
  /// settles it. `declared` says that the scenario asks for this to be judged.
  void doubt(Violation unsure, bool declared = false);
  /// For what the scenario expects of calls, since under `serve` none may be reported.
  void doubt_without_calls();
  void ask(Question question) { questions.kinds.insert(question); }
  /// Whether this chain's attempts are known for sure; if not, that is a doubt.
  bool can_follow(const RunEvidence& run, const Chain& chain, bool declared = false);
  void mark(const RunEvidence& run, const Effect& effect, EffectProblem problem) {
    marks.push_back({run.number, run.number_of(effect), problem});
  }

  int judged_count() const { return judged_; }
  /// `passed` and `nothing` are the messages of a pass and of a skip.
  void conclude(std::string passed, std::string_view nothing);

  Status status = Status::skip;
  Violation finding;
  int failures = 0;
  std::map<std::string, Violation> first_on_route;
  std::set<int> failed_runs;
  FailedCalls failed_calls;
  bool declared_doubt = false;
  Questions questions;
  std::vector<LedgerMark> marks;
  std::string warning;

 private:
  const History& history_;
  bool trusts_success_;
  int judged_ = 0;
};

inline constexpr std::string_view no_calls = "there were no calls";
inline constexpr std::string_view no_retries = "nothing was retried";

/// What a check of a whole call is about: the routes whose faults the call did not get over, or else all on
/// which it met one.
std::set<std::string> troubled_routes(const RunEvidence& run, int call);

/// The doubts that several checks share.
Violation calls_are_mixed(const RunEvidence& run, const Exchange& exchange);
Violation only_accepted(int run, int call);
Violation attempts_are_hidden(const RunEvidence& run, std::string_view check);
Violation may_be_one_request(const RunEvidence& run, const Exchange& earlier, const Exchange& later);

}  // namespace brownout
