#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/history.hpp"

// The one value that every report is rendered from.
namespace brownout {

enum class Dimension { recovery, rollback, timing };
inline constexpr std::array<std::string_view, 3> dimension_names{"recovery", "rollback", "timing"};

enum class Status { pass, fail, inconclusive, skip };
inline constexpr std::array<std::string_view, 4> status_names{"pass", "fail", "inconclusive", "skip"};

/// From best to worst.
enum class Verdict { pass, inconclusive, fail, error };
inline constexpr std::array<std::string_view, 4> verdict_names{"pass", "inconclusive", "fail", "error"};

constexpr std::string_view name_of(Dimension value) { return name_in(dimension_names, value); }
constexpr std::string_view name_of(Status value) { return name_in(status_names, value); }
constexpr std::string_view name_of(Verdict value) { return name_in(verdict_names, value); }

/// A `defect` loses, doubles or falsifies something, hangs, or breaks what the user wrote down. A `policy`
/// gives up early, or is hard on the server.
enum class Severity { defect, policy };
inline constexpr std::array<std::string_view, 2> severity_names{"defect", "policy"};
constexpr std::string_view name_of(Severity value) { return name_in(severity_names, value); }

struct Score {
  std::optional<int> overall;
  std::array<std::optional<int>, 3> dimensions;  ///< in the order of Dimension

  bool operator==(const Score&) const = default;
};

/// Which waits between attempts a check judges.
enum class JudgedWaits { none, chosen, hinted };
inline constexpr std::array<std::string_view, 3> judged_waits_names{"none", "chosen", "hinted"};
constexpr std::string_view name_of(JudgedWaits value) { return name_in(judged_waits_names, value); }

/// What scores, gates and reports need to know of a check. They never go by its id.
struct CheckTraits {
  bool decisive = false;    ///< its failure leaves its dimension no points, although it is not critical
  bool about_call = false;  ///< it judges how a call ended, so the call's output may explain it
  bool hides_rest = false;  ///< after its failure, what the call would have done next is unknown
  JudgedWaits waits = JudgedWaits::none;
};

/// What a failure is against a baseline or an accepted list.
enum class FailureState { fresh, known };
inline constexpr std::array<std::string_view, 2> failure_state_names{"new", "known"};
constexpr std::string_view name_of(FailureState value) { return name_in(failure_state_names, value); }

/// A frame of the user's own code that made a request.
struct SourceLocation {
  std::string file;  ///< from the working folder
  int line = 0;
  std::string function;
  int first_line = 0;                 ///< of `source`
  std::vector<std::string> source;    ///< the line, and a few around it
  std::vector<std::string> requests;  ///< each kind that was seen to come through it
  bool is_primary = false;            ///< in a problem: it is the one to look at, for one of the requests
};

/// The failure, in the same scenario, that another one follows from.
struct Cause {
  std::string check;
  std::string route;
};

/// A file that is not as with no fault.
struct DifferingFile {
  std::string what;                ///< "out.csv has 12 bytes in place of 40"
  int first_line = 0;              ///< of both lists; 0 unless it is text
  std::vector<std::string> usual;  ///< around the first line that differs
  std::vector<std::string> found;
};

/// The first failure of a check on one route. It is what a gate can know already.
struct RouteFailure {
  std::string route;  ///< empty if the failure is about none
  std::string message;
  std::string fix;
  int run = 0;
  std::vector<int> exchanges;
  std::optional<FailureState> state;
  std::optional<std::string> accepted;  ///< the reason that the accepted list gives
  std::optional<bool> came_back;        ///< it is new, and its scenario was run again
  std::string title;                    ///< of its problem; earlier releases stored none
  std::optional<Cause> follows;
  std::vector<SourceLocation>
      locations;  ///< innermost first. Only one failure of a problem has them, for each kind of request
};

struct CheckResult {
  std::string id;
  Dimension dimension = Dimension::recovery;
  Status status = Status::skip;
  bool critical = false;
  std::string title;                  ///< what is expected, in a few words
  std::string message;                ///< what was measured against what was expected, or why it was skipped
  std::string why;                    ///< why a failure matters; only on a failure
  std::string fix;                    ///< only on a failure
  int run = 0;                        ///< the run of the evidence, from 1; 0 without evidence
  int call = 0;                       ///< the call of the evidence, or 0
  std::vector<int> exchanges;         ///< the evidence
  std::string seen;                   ///< the message, without what was expected; only on a failure
  std::optional<CheckTraits> traits;  ///< only where a built-in check failed or was inconclusive
  bool unjudged = false;              ///< it is critical, and was skipped as there were no calls to judge

  std::vector<RouteFailure> failures;  ///< at least one if it failed
  std::vector<int> failed_runs;        ///< unless it judges all runs as one
  /// Only for the migration: the routes on which a stored check may have had failures that it does not list.
  std::vector<std::string> may_fail_on;
  bool fixed = false;  ///< it no longer fails, as it did in the baseline or on the accepted list
  std::optional<Severity> severity;  ///< only on a failure
  bool in_doubt = false;             ///< it was skipped because it could not tell
  std::vector<DifferingFile> files;

  /// The traits if it failed, and otherwise none of them.
  CheckTraits failure() const { return status == Status::fail && traits ? *traits : CheckTraits{}; }
  /// It failed, and each of its failures follows from another check's.
  bool is_consequence() const {
    return !failures.empty() &&
           std::ranges::all_of(failures, [](const RouteFailure& one) { return one.follows.has_value(); });
  }
  /// It failed, and the accepted list has all of its failures.
  bool is_accepted() const {
    return !failures.empty() &&
           std::ranges::all_of(failures, [](const RouteFailure& one) { return one.accepted.has_value(); });
  }
};

/// A wait between two attempts of a chain, with the band that the scenario expects, if it declares one.
struct GapResult {
  int run = 0;
  int exchange = 0;  ///< the attempt that ended the wait
  int retry = 0;     ///< from 1
  Duration length{};
  std::optional<Duration> low;
  std::optional<Duration> high;
  bool hinted = false;  ///< it followed a Retry-After
};

/// What is wrong with an effect that is still live.
enum class EffectProblem { doubled, orphaned };
inline constexpr std::array<std::string_view, 2> effect_problem_names{"doubled", "orphaned"};
constexpr std::string_view name_of(EffectProblem value) { return name_in(effect_problem_names, value); }

struct LedgerMark {
  int run = 0;
  int effect = 0;
  EffectProblem problem = EffectProblem::doubled;
};

/// Figures for a scenario of several calls a run.
struct LoadFigures {
  double availability = 0;  ///< the share of calls that did not fail
  double requests_per_call = 0;
  std::optional<Duration> time_to_recover;  ///< from the end of the last fault to the next successful call
};

/// The request of the reference that a scenario of an audit is aimed at.
struct AimedAt {
  std::string request;  ///< "api.page #2"
  std::string kind;     ///< that and the requests like it: "api.page"
  std::string route;
  bool is_primary = false;  ///< of the kind of the first request that is not optional
};

struct ScenarioResult {
  std::string name;
  std::string file;
  std::string description;
  std::vector<std::string> tags;
  std::uint64_t seed = 0;
  Verdict verdict = Verdict::pass;
  std::vector<std::string> reasons;  ///< why it is `error` or `inconclusive`
  Score score;
  std::string clock;       ///< "real", "warp" or "virtual"
  std::string clock_note;  ///< why warp was not used
  Duration wall{};
  std::vector<std::string> warnings;
  std::vector<std::string> caveats;  ///< those warnings that say that a pass may have shown nothing
  std::string reproduce;
  std::string expect_json = "{}";  ///< the expectations that the checks read, as a JSON object
  std::vector<CheckResult> checks;
  std::vector<GapResult> gaps;
  std::vector<LedgerMark> marks;
  std::optional<LoadFigures> load;
  std::optional<AimedAt> aimed_at;
  std::optional<std::vector<std::string>> volatile_fields;  ///< what its reference found; nothing without one
  History history;
};

struct Gate {
  bool passed = true;
  std::vector<std::string> reasons;
  bool has_other_reasons = false;     ///< one of them is more than a count of scenarios that did not pass
  bool partial = false;               ///< it is about a search that was cut short
  std::string let_through;            ///< why it holds although scenarios failed
  std::vector<std::string> warnings;  ///< what it did not see, or saw to be out of date
};

/// In the place of a check's id, for scenarios that could not run.
inline constexpr std::string_view could_not_run = "could_not_run";

/// One thing to fix: the failures that have the same fix and the same state, and those that follow from them.
struct Problem {
  std::string title;
  std::string check;                    ///< the gravest of its checks
  std::vector<std::string> also_fails;  ///< the others
  std::vector<std::string> routes;
  std::vector<std::string> requests;  ///< "POST /orders"
  std::vector<SourceLocation> locations;
  std::string message;  ///< of the first of its scenarios
  std::string fix;
  std::vector<std::string> scenarios;  ///< their names
  std::vector<int> places;             ///< their indices in Results::scenarios
  bool critical = false;
  std::optional<FailureState> state;
  std::optional<std::string> accepted;  ///< each of the reasons, on a line of its own
  std::optional<bool> came_back;        ///< in any of its scenarios
  Severity severity = Severity::defect;
};

/// A difference from the baseline. Only `regressed` and `vanished` gate.
enum class ChangeKind { regressed, vanished, fixed, added, time, requests, tokens };
inline constexpr std::array<std::string_view, 7> change_kind_names{"regressed", "vanished", "fixed", "added",
                                                                   "time",      "requests", "tokens"};
constexpr std::string_view name_of(ChangeKind value) { return name_in(change_kind_names, value); }

struct Change {
  std::string scenario;
  ChangeKind kind = ChangeKind::regressed;
  std::string text;
  std::string file;  ///< of the scenario, which tells namesakes apart
};

/// One part of a suite that was spread over several machines.
struct Shard {
  int index = 1;
  int count = 1;
  std::string suite;           ///< a digest of the whole selection, equal in all its shards
  std::vector<int> positions;  ///< where each scenario of this shard stands in the whole
};

enum class Curve { unknown, none, constant, linear, exponential };
inline constexpr std::array<std::string_view, 5> curve_names{"unknown", "none", "constant", "linear",
                                                             "exponential"};
constexpr std::string_view name_of(Curve value) { return name_in(curve_names, value); }

enum class Jitter { unknown, none, partial, full };
inline constexpr std::array<std::string_view, 4> jitter_names{"unknown", "none", "partial", "full"};
constexpr std::string_view name_of(Jitter value) { return name_in(jitter_names, value); }

/// What a client does about Retry-After.
enum class HintHandling { unknown, honoured, ignored, partly };
inline constexpr std::array<std::string_view, 4> hint_handling_names{"unknown", "honoured", "ignored",
                                                                     "partly"};
constexpr std::string_view name_of(HintHandling value) { return name_in(hint_handling_names, value); }

/// What a gRPC channel's service config would say. An empty optional is "unknown".
struct GrpcPolicy {
  int max_attempts = 1;  ///< by the channel, whatever the program adds
  bool max_attempts_exact = false;
  std::optional<Duration> initial_backoff;
  std::optional<double> backoff_multiplier;
  std::optional<Duration> max_backoff;  ///< known only if a wait reached it
  std::vector<std::string> retryable_codes;
  std::optional<Duration> hedging_delay;  ///< it hedges, and does not retry
  std::optional<Duration> deadline;       ///< empty if it states none
  bool renews_deadline = false;           ///< later attempts had a later one
};

/// A client's retry policy as an audit read it off the wire. An empty optional is "unknown".
struct ObservedPolicy {
  std::optional<int> attempts;
  bool attempts_exact = false;
  std::string attempts_against;  ///< the fault under which they were counted: "an endless 503"
  Curve curve = Curve::unknown;
  std::optional<Duration> base;
  std::optional<double> factor;
  std::optional<Duration> cap;
  Jitter jitter = Jitter::unknown;
  std::vector<std::array<Duration, 2>> gaps;  ///< least and greatest, for each retry
  std::optional<Duration> timeout;
  bool waits_for_ever = false;  ///< it was seen to have no timeout
  HintHandling retry_after = HintHandling::unknown;
  std::vector<std::string> retries_on;
  std::vector<int> nested;   ///< attempts of the outer and the inner loop, if there are two
  std::string expect_block;  ///< the same as TOML, to keep in a scenario
  std::vector<std::string> routes;
  std::vector<std::string> requests;  ///< the kinds of request that follow it
  std::optional<GrpcPolicy> grpc;
};

/// Counts the changes to how an audit names its scenarios.
inline constexpr int current_naming = 1;

/// What an audit aimed its faults at.
struct Coverage {
  int requests = 0;  ///< in a run with no fault
  std::vector<std::string> aimed_at;
  std::vector<std::string> left_out;        ///< kinds of request beyond the limit
  std::vector<std::string> guessed_writes;  ///< no route says whether they write
  int naming = 0;
};

/// What became of one kind of fault on one request of an exploration.
struct GridCell {
  int row = 0;                      ///< index into Exploration::requests
  int column = 0;                   ///< index into Exploration::faults
  int runs = 0;                     ///< runs whose last fault this was
  int failed = 0;                   ///< those of them that failed a check
  int finding = 0;                  ///< from 1; 0 if none failed
  std::vector<std::string> faults;  ///< of the first run that failed
};

struct Finding {
  std::string sentence;
  std::string file;                 ///< the scenario that shows it
  std::vector<std::string> checks;  ///< those that fail
  std::vector<std::string> faults;  ///< each in a few words
  int runs = 0;                     ///< how many runs failed in this way
  int scenario = 0;                 ///< index into Results::scenarios of the run that confirmed it
  std::string failure;              ///< equal for findings of different shards that fail in the same way
  std::string link;                 ///< the way from the report's folder to its file, if that is there
};

struct Exploration {
  int depth = 0;
  int runs = 0;
  int pruned = 0;          ///< runs that an earlier release skipped
  int left = 0;            ///< known schedules that were not tried
  int unconfirmed = 0;     ///< failures that did not happen again
  int inconclusive = 0;    ///< runs in which a check could not tell
  std::string stopped_by;  ///< "--max-runs", "--max-time", "an interrupt" or "an error"; empty if nothing
  std::vector<std::string> requests;
  std::vector<std::string> faults;
  std::vector<GridCell> grid;  ///< only the cells that were tried
  std::vector<Finding> findings;
  bool stopped_by_default = false;            ///< by a bound that the user did not set
  std::vector<std::string> unconfirmed_seen;  ///< a sentence for each unconfirmed failure
  int missed = 0;  ///< runs whose fault found nothing to strike, however often they were made

  bool is_inconclusive() const { return stopped_by_default || unconfirmed > 0 || inconclusive > 0; }
};

struct Results {
  std::string program;  ///< the command that all its scenarios test, if they have one
  std::string date;     ///< "2027-01-04", in UTC
  std::uint64_t seed = 0;
  Verdict verdict = Verdict::pass;
  Gate gate;
  Score score;
  int scoring =
      1;  ///< the version of the rule for `score`. Under 0, which stored results keep, it is only the means
  Duration wall{};
  bool interrupted = false;
  std::vector<std::string> folders;   ///< those that were run whole, from which no scenario may vanish
  std::vector<std::string> left_out;  ///< files of those folders that a filter or a shard did not select
  std::vector<std::string> warnings;  ///< those that are about no single scenario
  std::optional<Shard> shard;
  std::optional<std::vector<Change>> changes;  ///< present if there was a baseline
  std::optional<ObservedPolicy> policy;        ///< the first of `policies`
  std::optional<std::vector<ObservedPolicy>> policies;
  std::optional<Coverage> coverage;
  std::optional<Exploration> exploration;
  std::vector<Problem> problems;  ///< the worst first
  std::vector<ScenarioResult> scenarios;

  bool is_audit() const { return coverage || policy; }
};

}  // namespace brownout
