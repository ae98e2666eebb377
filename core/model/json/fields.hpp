#pragma once

#include <concepts>
#include <type_traits>

#include "core/model/json/trace_fields.hpp"
#include "core/model/results.hpp"

// The keys of results.json. The writer and the reader both walk these lists, so they cannot disagree.
// `fields(x, f)` calls `f(key, member)`, or `f(key, member, as)` for a member with a spelling of its own.
// A key that is added to format 1 must not be `required`: files of earlier releases lack it.
namespace brownout::json_fields {

constexpr const auto& names_of(Outcome /*kind*/) { return outcome_names; }
constexpr const auto& names_of(CallEnding /*kind*/) { return call_ending_names; }
constexpr const auto& names_of(Ending /*kind*/) { return ending_names; }
constexpr const auto& names_of(Symptom /*kind*/) { return symptom_names; }
constexpr const auto& names_of(JudgedWaits /*kind*/) { return judged_waits_names; }
constexpr const auto& names_of(Curve /*kind*/) { return curve_names; }
constexpr const auto& names_of(Jitter /*kind*/) { return jitter_names; }
constexpr const auto& names_of(HintHandling /*kind*/) { return hint_handling_names; }
constexpr const auto& names_of(Dimension /*kind*/) { return dimension_names; }
constexpr const auto& names_of(Status /*kind*/) { return status_names; }
constexpr const auto& names_of(Severity /*kind*/) { return severity_names; }
constexpr const auto& names_of(Verdict /*kind*/) { return verdict_names; }
constexpr const auto& names_of(EffectProblem /*kind*/) { return effect_problem_names; }
constexpr const auto& names_of(FailureState /*kind*/) { return failure_state_names; }
constexpr const auto& names_of(ChangeKind /*kind*/) { return change_kind_names; }

void fields(Is<CallRequest> auto& x, auto&& f) {
  f("name", x.name);
  f("start_ms", x.start);
  f("end_ms", x.end);
  f("status", x.status, As::null_if_none);
  f("fault", x.fault, As::null_if_none);
  f("abandoned", x.was_abandoned, As::if_present);
  f("dropped", x.was_dropped, As::if_present);
}

void fields(Is<Call> auto& x, auto&& f) {
  f("outcome", x.outcome, As::required);
  f("ending", x.ending);
  f("detail", x.detail);
  f("start_ms", x.start);
  f("end_ms", x.end);
  f("output", x.output);
  f("found", x.found);
  f("accepted", x.accepted);
  f("reruns", x.reruns);
  f("crashes", x.crashes);
  f("status", x.status, As::null_if_none);
  f("polled", x.polled, As::if_present);
  f("output_is_untold", x.output_is_untold, As::if_present);
  f("status_is_untold", x.status_is_untold, As::if_present);
  f("output_by_start", x.output_by_start, As::if_present);
  f("requests", x.requests, As::if_present);
  f("log", x.log, As::json);
  f("printed", x.printed, As::only_in_trace);
}

void fields(Is<Transcript> auto& x, auto&& f) {
  f("request", x.request);
  f("reply", x.reply);
}

void fields(Is<GrpcCall> auto& x, auto&& f) {
  f("code", x.code, As::null_if_none);
  f("deadline_ms", x.deadline);
  f("previous_attempts", x.previous_attempts);
}

void fields(Is<Exchange> auto& x, auto&& f) {
  f("id", x.id, As::required);
  f("call", x.call, As::null_if_none);
  f("chain", x.chain);
  f("connection", x.connection);
  f("route", x.route, As::null_if_none);
  f("method", x.method);
  f("path", x.path);
  f("query", x.query);
  f("body_bytes", x.body_bytes);
  f("body_digest", x.body_digest, As::hex);
  f("key", x.key, As::null_if_none);
  f("ref", x.ref, As::null_if_none);
  f("start_ms", x.start);
  f("end_ms", x.end);
  f("skipped_ms", x.skipped);
  f("status", x.status, As::null_if_none);
  f("fault", x.fault, As::null_if_none);
  f("retry_at_ms", x.retry_at);
  f("upstream", x.upstream);
  f("host", x.host, As::if_present);
  f("request", x.request);
  f("payload_digest", x.payload_digest, As::hex);
  f("credentials", x.credentials);
  f("tokens", x.tokens);
  f("effect", x.effect, As::null_if_none);
  f("undoes", x.undoes, As::null_if_none);
  f("ending", x.ending);
  f("symptom", x.symptom);
  f("failed", x.failed);
  f("permanent", x.permanent);
  f("tolerable", x.tolerable);
  f("reused", x.reused);
  f("replayed", x.replayed);
  f("lost_body", x.lost_body);
  f("overlapped", x.overlapped);
  f("corrected", x.corrected);
  f("follows", x.follows);
  f("ambiguous", x.ambiguous);
  f("replaces", x.replaces, As::null_if_none);
  f("stream", x.stream, As::if_present);
  f("grpc", x.grpc, As::if_present);
  f("transcript", x.transcript);
  f("detail", x.detail, As::only_in_trace);
}

void fields(Is<Effect> auto& x, auto&& f) {
  f("id", x.id);
  f("route", x.route, As::null_if_none);
  f("exchange", x.exchange);
  f("commit_ms", x.commit);
  f("undone_by", x.undone_by, As::null_if_none);
  f("found", x.found, As::if_present);
  f("item", x.item, As::if_present);
}

void fields(Is<FaultWindow> auto& x, auto&& f) {
  f("upstream", x.upstream);
  f("kind", x.kind);
  f("from_ms", x.from);
  f("until_ms", x.until);
  f("hides_attempts", x.hides_attempts);
  f("symptom", x.symptom);
}

void fields(Is<Kill> auto& x, auto&& f) {
  f("call", x.call, As::null_if_none);
  f("at_ms", x.at);
  f("signal", x.signal);
  f("restarted_at_ms", x.restarted_at);
  f("process", x.process, As::if_present);
}

void fields(Is<Beat> auto& x, auto&& f) {
  f("request", x.request);
  f("shape", x.shape, As::hex);
  f("answer", x.answer, As::hex);
  f("every_ms", x.pace);
  f("count", x.count);
}

void fields(Is<Rerun> auto& x, auto&& f) {
  f("call", x.call);
  f("left", x.left, As::only_in_trace);
  f("observed", x.observed, As::if_present);
  f("live_effects", x.live_effects, As::only_in_trace);
  f("wrote_anew", x.wrote_anew);
  f("last_refusal", x.last_refusal, As::null_if_none);
}

void fields(Is<Run> auto& x, auto&& f) {
  f("duration_ms", x.duration);
  f("peak_connections", x.peak_connections);
  f("concurrency", x.concurrency);
  f("calls_mixed", x.calls_mixed);
  f("cut_short", x.cut_short);
  f("stalled", x.stalled);
  f("cpu_wait_ms", x.cpu_wait);
  f("mistimed", x.mistimed, As::if_present);
  f("calls", x.calls);
  f("exchanges", x.exchanges);
  f("effects", x.effects);
  f("windows", x.windows);
  f("kills", x.kills, As::if_present);
  f("chatter", x.chatter, As::if_present);
  f("observed", x.observed, As::if_present);
  f("observe_error", x.observe_error, As::null_if_none);
  f("left", x.left, As::only_in_trace);
  f("rerun", x.rerun, As::if_present);
}

void fields(Is<RouteFacts> auto& x, auto&& f) {
  f("name", x.name);
  f("effect", x.effect);
  f("optional", x.optional);
  f("undoes", x.undoes, As::null_if_none);
  f("fallback_for", x.fallback_for);
  f("expires", x.expires);
  f("guessed", x.guessed);
  f("finds", x.finds, As::null_if_none);
  f("relays_bytes", x.relays_bytes, As::if_present);
}

void fields(Is<Score> auto& x, auto&& f) {
  f("overall", x.overall);
  for (std::size_t index = 0; index < dimension_names.size(); ++index) {
    f(dimension_names[index], x.dimensions[index]);
  }
}

void fields(Is<CheckTraits> auto& x, auto&& f) {
  f("decisive", x.decisive);
  f("about_call", x.about_call);
  f("hides_rest", x.hides_rest);
  f("waits", x.waits);
}

void fields(Is<SourceLocation> auto& x, auto&& f) {
  f("file", x.file);
  f("line", x.line);
  f("function", x.function);
  f("primary", x.is_primary, As::if_present);
  f("requests", x.requests);
  f("first_line", x.first_line);
  f("source", x.source);
}

void fields(Is<Cause> auto& x, auto&& f) {
  f("check", x.check);
  f("route", x.route, As::null_if_none);
}

void fields(Is<DifferingFile> auto& x, auto&& f) {
  f("what", x.what);
  f("first_line", x.first_line, As::null_if_none);
  f("usual", x.usual);
  f("found", x.found);
}

void fields(Is<RouteFailure> auto& x, auto&& f) {
  f("route", x.route, As::null_if_none);
  f("title", x.title, As::if_present);
  f("message", x.message);
  f("fix", x.fix);
  f("run", x.run, As::null_if_none);
  f("exchanges", x.exchanges);
  f("follows", x.follows, As::if_present);
  f("locations", x.locations, As::if_present);
  f("state", x.state, As::if_present);
  f("accepted", x.accepted, As::if_present);
  f("came_back", x.came_back, As::if_present);
}

void fields(Is<CheckResult> auto& x, auto&& f) {
  f("id", x.id, As::required);
  f("dimension", x.dimension);
  f("status", x.status, As::required);
  f("critical", x.critical);
  f("title", x.title);
  f("message", x.message);
  f("why", x.why);
  f("fix", x.fix);
  f("run", x.run, As::null_if_none);
  f("call", x.call, As::null_if_none);
  f("exchanges", x.exchanges);
  f("seen", x.seen);
  f("unjudged", x.unjudged);
  f("traits", x.traits, As::if_present);
  f("failures", x.failures, As::if_present);
  f("failed_runs", x.failed_runs, As::if_present);
  f("may_fail_on", x.may_fail_on, As::if_present);
  f("fixed", x.fixed, As::if_present);
  f("severity", x.severity, As::if_present);
  f("in_doubt", x.in_doubt, As::if_present);
  f("files", x.files, As::if_present);
}

void fields(Is<GapResult> auto& x, auto&& f) {
  f("run", x.run);
  f("exchange", x.exchange);
  f("retry", x.retry);
  f("length_ms", x.length);
  f("low_ms", x.low);
  f("high_ms", x.high);
  f("hinted", x.hinted);
}

void fields(Is<LedgerMark> auto& x, auto&& f) {
  f("run", x.run);
  f("effect", x.effect);
  f("blemish", x.problem);
}

void fields(Is<LoadFigures> auto& x, auto&& f) {
  f("availability", x.availability);
  f("requests_per_call", x.requests_per_call);
  f("time_to_recover_ms", x.time_to_recover);
}

void fields(Is<AimedAt> auto& x, auto&& f) {
  f("request", x.request);
  f("kind", x.kind);
  f("route", x.route);
  f("is_primary", x.is_primary);
}

void fields(Is<ScenarioResult> auto& x, auto&& f) {
  f("name", x.name, As::required);
  f("file", x.file);
  f("description", x.description);
  f("tags", x.tags);
  f("seed", x.seed);
  f("verdict", x.verdict, As::required);
  f("reasons", x.reasons);
  f("score", x.score);
  f("clock", x.clock);
  f("clock_note", x.clock_note);
  f("allowance_ms", x.history.allowance);
  f("wall_ms", x.wall);
  f("warnings", x.warnings);
  f("caveats", x.caveats, As::if_present);
  f("reproduce", x.reproduce);
  f("expect", x.expect_json, As::json);
  f("load", x.load);
  f("aimed_at", x.aimed_at, As::if_present);
  f("volatile_fields", x.volatile_fields, As::if_present);
  f("checks", x.checks, As::required);
  f("gaps", x.gaps);
  f("marks", x.marks);
  f("of_service", x.history.of_service);
  f("routes", x.history.routes);
  f("runs", x.history.runs);
}

void fields(Is<Gate> auto& x, auto&& f) {
  f("passed", x.passed, As::required);
  f("reasons", x.reasons);
  f("beyond_verdicts", x.has_other_reasons, As::if_present);
  f("partial", x.partial, As::if_present);
  f("let_through", x.let_through, As::if_present);
  f("warnings", x.warnings, As::if_present);
}

void fields(Is<Problem> auto& x, auto&& f) {
  f("title", x.title);
  f("check", x.check);
  f("also_fails", x.also_fails);
  f("routes", x.routes);
  f("requests", x.requests);
  f("locations", x.locations);
  f("message", x.message);
  f("fix", x.fix);
  f("scenarios", x.scenarios);
  f("places", x.places);
  f("critical", x.critical);
  f("severity", x.severity);
  f("state", x.state, As::if_present);
  f("accepted", x.accepted, As::if_present);
  f("came_back", x.came_back, As::if_present);
}

void fields(Is<Change> auto& x, auto&& f) {
  f("scenario", x.scenario);
  f("kind", x.kind);
  f("text", x.text);
  f("file", x.file);
}

void fields(Is<Shard> auto& x, auto&& f) {
  f("index", x.index, As::required);
  f("count", x.count, As::required);
  f("suite", x.suite);
  f("positions", x.positions);
}

void fields(Is<GrpcPolicy> auto& x, auto&& f) {
  f("max_attempts", x.max_attempts);
  f("max_attempts_exact", x.max_attempts_exact);
  f("initial_backoff_ms", x.initial_backoff);
  f("backoff_multiplier", x.backoff_multiplier);
  f("max_backoff_ms", x.max_backoff);
  f("retryable_status_codes", x.retryable_codes);
  f("hedging_delay_ms", x.hedging_delay);
  f("deadline_ms", x.deadline);
  f("renews_deadline", x.renews_deadline);
}

void fields(Is<ObservedPolicy> auto& x, auto&& f) {
  f("attempts", x.attempts);
  f("attempts_exact", x.attempts_exact);
  f("attempts_against", x.attempts_against, As::if_present);
  f("curve", x.curve);
  f("base_ms", x.base);
  f("factor", x.factor);
  f("cap_ms", x.cap);
  f("jitter", x.jitter);
  f("gaps_ms", x.gaps);
  f("timeout_ms", x.timeout);
  f("waits_for_ever", x.waits_for_ever);
  f("retry_after", x.retry_after);
  f("retries_on", x.retries_on);
  f("nested", x.nested);
  f("expect_block", x.expect_block);
  f("routes", x.routes);
  f("requests", x.requests);
  f("grpc", x.grpc, As::if_present);
}

void fields(Is<Coverage> auto& x, auto&& f) {
  f("requests", x.requests);
  f("aimed_at", x.aimed_at);
  f("left_out", x.left_out);
  f("guessed_writes", x.guessed_writes);
  f("naming", x.naming);
}

void fields(Is<GridCell> auto& x, auto&& f) {
  f("row", x.row);
  f("column", x.column);
  f("runs", x.runs);
  f("failed", x.failed);
  f("finding", x.finding, As::null_if_none);
  f("faults", x.faults, As::if_present);
}

void fields(Is<Finding> auto& x, auto&& f) {
  f("sentence", x.sentence);
  f("file", x.file);
  f("checks", x.checks);
  f("faults", x.faults);
  f("runs", x.runs);
  f("scenario", x.scenario);
  f("failure", x.failure);
  f("link", x.link, As::if_present);
}

void fields(Is<Exploration> auto& x, auto&& f) {
  f("depth", x.depth);
  f("runs", x.runs);
  f("pruned", x.pruned);
  f("left", x.left);
  f("unconfirmed", x.unconfirmed);
  f("unconfirmed_seen", x.unconfirmed_seen, As::if_present);
  f("inconclusive", x.inconclusive);
  f("missed", x.missed);
  f("stopped_by", x.stopped_by, As::null_if_none);
  f("stopped_by_default", x.stopped_by_default, As::if_present);
  f("requests", x.requests);
  f("faults", x.faults);
  f("grid", x.grid);
  f("findings", x.findings);
}

/// A whole file: the results, after the number of their format.
template <class MaybeConstResults>
struct Document {
  int format;
  MaybeConstResults& results;
};

template <class T>
concept IsDocument = Is<T, Document<Results>> || Is<T, Document<const Results>>;

void fields(IsDocument auto& document, auto&& f) {
  auto& x = document.results;
  f("format", document.format, As::required);
  f("seed", x.seed);
  f("program", x.program, As::if_present);
  f("date", x.date, As::if_present);
  f("verdict", x.verdict, As::required);
  f("gate", x.gate, As::required);
  f("score", x.score);
  f("scoring", x.scoring);
  f("wall_ms", x.wall);
  f("interrupted", x.interrupted);
  f("folders", x.folders);
  f("left_out", x.left_out);
  f("warnings", x.warnings, As::if_present);
  f("problems", x.problems);
  f("shard", x.shard, As::if_present);
  f("changes", x.changes, As::if_present);
  f("policy", x.policy, As::if_present);
  f("policies", x.policies, As::if_present);
  f("coverage", x.coverage, As::if_present);
  f("exploration", x.exploration, As::if_present);
  f("scenarios", x.scenarios, As::required);
}

struct AnyField {
  void operator()(const auto&... /*field*/) const {}
};

/// A struct that is written as an object.
template <class T>
concept Described = requires(T& value) { fields(value, AnyField{}); };

/// A member that may be null: std::optional or std::shared_ptr.
template <class T>
concept Nullable = requires(T& value) { value.reset(); };

}  // namespace brownout::json_fields
