#pragma once

#include "core/model/json/field_spelling.hpp"
#include "core/model/json/trace_json.hpp"

// The keys that a stored trace has beyond those of fields.hpp.

namespace brownout::json_fields {

inline constexpr std::array<std::string_view, 7> field_role_names{
    "content", "segment", "action", "stamp", "range", "credential", "condition"};
constexpr const auto& names_of(FieldRole /*kind*/) { return field_role_names; }
inline constexpr std::array<std::string_view, 5> protocol_names{"plain", "graphql", "json_rpc",
                                                                "s3_long_write", "grpc"};
constexpr const auto& names_of(Protocol /*kind*/) { return protocol_names; }
inline constexpr std::array<std::string_view, 3> intent_names{"unclear", "reads", "creates"};
constexpr const auto& names_of(Intent /*kind*/) { return intent_names; }
inline constexpr std::array<std::string_view, 9> purpose_names{
    "housekeeping", "sign_in", "begin", "read", "unknown", "cached_write", "take", "statement", "commit"};
inline constexpr std::array<std::string_view, 3> dialect_names{"unknown", "postgres", "redis"};
constexpr const auto& names_of(Dialect /*kind*/) { return dialect_names; }
constexpr const auto& names_of(Purpose /*kind*/) { return purpose_names; }
inline constexpr std::array<std::string_view, 3> expected_jitter_kind_names{"range", "decorrelated", "some"};
constexpr const auto& names_of(ExpectedJitter::Kind /*kind*/) { return expected_jitter_kind_names; }
inline constexpr std::array<std::string_view, 3> author_names{"user", "audit", "audit_of_file"};
constexpr const auto& names_of(Author /*kind*/) { return author_names; }

inline constexpr std::array<std::string_view, 3> file_kind_names{"file", "removed", "empty_folder"};
constexpr const auto& names_of(FileKind /*kind*/) { return file_kind_names; }

void fields(Is<LeftFile> auto& x, auto&& f) {
  f("path", x.path, As::bytes);
  f("kind", x.kind);
  f("size", x.size);
  f("digest", x.digest, As::hex);
  f("kept", x.kept, As::bytes);
  f("is_as_before", x.is_as_before, As::if_present);
  f("is_of_server", x.is_of_server, As::if_present);
  f("written_at_ms", x.written_at, As::if_present);
}

void fields(Is<LeftFiles> auto& x, auto&& f) {
  f("files", x.files, As::if_present);
  f("error", x.error, As::if_present);
  f("are_shared", x.are_shared, As::if_present);
  f("elsewhere", x.elsewhere, As::if_present);
  f("writes_of_servers", x.writes_of_servers, As::if_present);
}

void fields(Is<Printed> auto& x, auto&& f) {
  f("text", x.text, As::bytes);
  f("as_file", x.as_file, As::if_present);
}

void fields(Is<Field> auto& x, auto&& f) {
  f("name", x.name);
  f("value", x.value, As::hex);
  f("role", x.role);
  f("in_body", x.in_body, As::if_present);
}

void fields(Is<RequestFields> auto& x, auto&& f) {
  f("fields", x.fields);
  f("items", x.items, As::hex);
  f("action", x.action, As::if_present);
  f("segments", x.segments);
  f("body_parses", x.body_parses, As::if_present);
  f("only_reads", x.only_reads, As::if_present);
  f("asks_model", x.asks_model, As::if_present);
  f("is_stream", x.is_stream, As::if_present);
  f("protocol", x.protocol);
  f("intent", x.intent);
}

void fields(Is<RequestIdentity> auto& x, auto&& f) {
  f("scope", x.scope, As::hex);
  f("target", x.target, As::hex);
  f("content", x.content, As::hex);
}

void fields(Is<SentBytes> auto& x, auto&& f) {
  f("purpose", x.purpose);
  f("keyword", x.keyword);
  f("keywords", x.keywords);
  f("dialect", x.dialect);
  f("shape", x.shape, As::hex);
  f("answer", x.answer, As::hex);
  f("transaction", x.transaction);
  f("ends_transaction", x.ends_transaction);
  f("reached_server", x.reached_server);
  f("stands", x.stands);
}

void fields(Is<SentItem> auto& x, auto&& f) {
  f("name", x.name, As::bytes);
  f("is_idempotent", x.is_idempotent);
  f("was_taken", x.was_taken);
}

void fields(Is<BodySpan> auto& x, auto&& f) {
  f("first", x.first);
  f("sent_until", x.sent_until);
  f("end", x.end);
}

void fields(Is<ModelTurn> auto& x, auto&& f) {
  f("tool", x.tool, As::bytes);
  f("repeats_call", x.repeats_call, As::if_present);
  f("calls_fallback", x.calls_fallback, As::if_present);
  f("has_filter", x.has_filter, As::if_present);
  f("may_choose_tool", x.may_choose_tool, As::if_present);
  f("needs_arguments", x.needs_arguments, As::if_present);
  f("sends_arguments_as_text", x.sends_arguments_as_text, As::if_present);
  f("is_last", x.is_last, As::if_present);
  f("follows_failed_tool", x.follows_failed_tool, As::if_present);
}

void fields(Is<ExchangeDetail> auto& x, auto&& f) {
  f("request", x.request);
  f("items", x.items, As::if_present);
  f("span", x.span);
  f("sent", x.sent, As::if_present);
  f("turn", x.turn, As::if_present);
  f("refusal", x.refusal, As::if_present);
  f("after_turn", x.after_turn, As::if_present);
  f("idle_turns", x.idle_turns, As::if_present);
  f("identity", x.identity);
  f("reply", x.reply, As::bytes);
  f("body", x.body, As::bytes);
  f("reply_hashes", x.reply_hashes, As::bytes);
  f("accepts_gzip", x.accepts_gzip, As::if_present);
  f("offers_ranges", x.offers_ranges, As::if_present);
  f("states_own_hash", x.states_own_hash, As::if_present);
  f("is_background", x.is_background, As::if_present);
  f("is_idle", x.is_idle, As::if_present);
  f("real_status", x.real_status);
  f("real_reply", x.real_reply, As::bytes);
  f("location", x.location, As::if_present);
  f("planned_status", x.planned_status);
  f("restarts", x.restarts);
  f("opened_by_its_end", x.opened_by_its_end);
  f("chain_for_faults", x.chain_for_faults);
  f("possible_retry_of", x.possible_retry_of);
  f("linked_by_guess", x.linked_by_guess, As::if_present);
  f("surplus", x.surplus, As::if_present);
  f("has_session", x.has_session, As::if_present);
  f("reply_is_json", x.reply_is_json, As::if_present);
  f("reply_is_stream", x.reply_is_stream, As::if_present);
  f("is_message", x.is_message, As::if_present);
  f("carried_out", x.carried_out, As::if_present);
  f("may_leave", x.may_leave, As::if_present);
  f("invites_retry", x.invites_retry, As::if_present);
}

void fields(Is<ExpectedJitter> auto& x, auto&& f) {
  f("kind", x.kind);
  f("low", x.low);
  f("high", x.high);
}

void fields(Is<ExpectedRetry> auto& x, auto&& f) {
  f("attempts", x.attempts);
  f("base_ms", x.base);
  f("factor", x.factor);
  f("max_ms", x.max);
  f("jitter", x.jitter);
}

void fields(Is<ExpectedBreaker> auto& x, auto&& f) {
  f("after", x.after);
  f("cooldown_ms", x.cooldown);
  f("probes", x.probes);
  f("per_route", x.per_route);
  f("ratio", x.ratio);
  f("window_ms", x.window);
  f("min_calls", x.min_calls);
}

void fields(Is<ExpectedPolicy> auto& x, auto&& f) {
  f("retry", x.retry);
  f("timeout_ms", x.timeout);
  f("breaker", x.breaker);
  f("deadline_ms", x.deadline);
  f("declared", x.declared);
}

void fields(Is<CountRange> auto& x, auto&& f) {
  f("least", x.least);
  f("most", x.most);
}

void fields(Is<Expectations> auto& x, auto&& f) {
  f("outcomes", x.outcomes);
  f("min_rate", x.min_rate);
  f("within_ms", x.within);
  f("output_contains", x.output_contains);
  f("output_lacks", x.output_lacks);
  f("max_connections", x.max_connections);
  f("requests", x.requests);
  f("effects", x.effects);
  f("skip", x.skip);
  f("policy", x.policy);
  f("on", x.on);
  f("author", x.author);
  f("statuses", x.statuses);
  f("names_outcome", x.names_outcome);
  f("observed", x.observed, As::if_present);
  f("tokens", x.tokens, As::if_present);
  f("recovers_within_ms", x.recovers_within, As::if_present);
}

void fields(Is<Learnt> auto& x, auto&& f) {
  f("reference_is_on_doubt", x.reference_is_on_doubt);
  f("side_by_side", x.side_by_side);
  f("shortest_hold", x.shortest_hold);
  f("tells_not_found_apart", x.tells_not_found_apart);
  f("hedged_routes", x.hedged_routes);
  f("deciding_reads", x.deciding_reads, As::hex);
  f("idle_reads", x.idle_reads, As::hex);
  f("control", x.control, As::if_present);
}

void fields(Is<History> auto& x, auto&& f) {
  f("routes", x.routes);
  f("runs", x.runs);
  f("allowance_ms", x.allowance);
  f("of_service", x.of_service);
  f("learnt", x.learnt);
}

void fields(Is<StoredTrace> auto& x, auto&& f) {
  f("name", x.name);
  f("history", x.history);
  f("expect", x.expect);
  f("has_reference", x.has_reference);
  f("reference_runs", x.reference_runs, As::if_present);
  f("derived_numbers", x.derived_numbers, As::hex);
  f("statuses", x.statuses);
}

}  // namespace brownout::json_fields
