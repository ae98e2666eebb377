#include "harness/search/catalogue.hpp"

#include <vector>

#include <fmt/format.h>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

using Scope = CatalogueFault::Scope;
using FaultRole = CatalogueFault::Role;

std::string kind_key(std::string_view kind, std::string_view more = "") {
  return fmt::format("kind = \"{}\"\n{}", kind, more);
}

std::string code_keys(std::string_view code, std::string_view more = "") {
  return kind_key("status", fmt::format("code = \"{}\"\n{}", code, more));
}

std::string status_keys(int status, std::string_view more = "") {
  return kind_key("status", fmt::format("status = {}\n{}", status, more));
}

std::string how_keys(std::string_view kind, std::string_view how) {
  return kind_key(kind, fmt::format("how = \"{}\"\n", how));
}

std::string error_keys(std::string_view error) {
  return kind_key("status", fmt::format("error = \"{}\"\n", error));
}

std::vector<CatalogueFault> ranked(CatalogueFault::Rank rank, std::vector<CatalogueFault> faults) {
  for (CatalogueFault& fault : faults) fault.rank = rank;
  return faults;
}

std::vector<CatalogueFault> simple_faults() {
  return {
      {"503", "503", "gets a 503", status_keys(503), Scope::plain_http, nullptr, FaultRole::outage, true},
      {"unavailable", "UNAVAILABLE", "gets UNAVAILABLE", code_keys("UNAVAILABLE"), Scope::grpc, nullptr,
       FaultRole::outage, true},
      {"rejected", "422", "is rejected with a 422", status_keys(422)},
      {"invalid_argument", "INVALID_ARGUMENT", "gets INVALID_ARGUMENT", code_keys("INVALID_ARGUMENT"),
       Scope::grpc},
      {"request_lost", "request lost", "is lost on its way", kind_key("reset"), Scope::any, nullptr,
       FaultRole::ordinary, true},
      {"reply_lost", "reply lost", "commits and loses its reply", kind_key("reset", "commit = true\n"),
       Scope::any, &RequestTraits::writes},
      {"malformed", "bad JSON", "gets broken JSON", kind_key("malformed_json"), Scope::plain_http,
       &RequestTraits::has_json_reply},
      {"bad_message", "bad message", "gets a message that does not decode", kind_key("malformed_json"),
       Scope::grpc, &RequestTraits::has_json_reply},
      {"hang", "hang", "is carried out but never answered", kind_key("hang", "commit = true\n"), Scope::any,
       nullptr, FaultRole::hang},
  };
}

std::vector<CatalogueFault> variant_faults() {
  return {
      {"rate_limited", "429", "gets a 429 with a Retry-After", status_keys(429, "retry_after = \"5s\"\n"),
       Scope::plain_http, nullptr, FaultRole::hint},
      {"pushback", "pushback", "gets UNAVAILABLE with a pushback",
       code_keys("UNAVAILABLE", "retry_after = \"5s\"\n"), Scope::grpc, nullptr, FaultRole::hint},
      {"unauthorized", "401", "gets a 401", status_keys(401), Scope::plain_http,
       &RequestTraits::has_credentials},
      {"unauthenticated", "UNAUTHENTICATED", "gets UNAUTHENTICATED", code_keys("UNAUTHENTICATED"),
       Scope::grpc},
      {"deadline_exceeded", "DEADLINE_EXCEEDED", "is carried out and gets DEADLINE_EXCEEDED",
       code_keys("DEADLINE_EXCEEDED", "commit = true\n"), Scope::grpc},
      {"cut", "cut body", "gets half of its reply", kind_key("truncate"), Scope::any_http,
       &RequestTraits::has_reply_body},
      {"stall", "stalled body", "stalls after its headers", kind_key("hang", "at = \"body\"\n"),
       Scope::plain_http, &RequestTraits::has_reply_body, FaultRole::stall},
      {"gateway_timeout", "504 after a commit", "commits behind a 504", status_keys(504, "commit = true\n"),
       Scope::plain_http, &RequestTraits::writes},
      {"gateway_unavailable", "503 after a commit", "commits behind a 503",
       status_keys(503, "commit = true\n"), Scope::plain_http, &RequestTraits::writes},
      {"redirect", "307", "is redirected",
       status_keys(307, "headers = { Location = \"{{request.target}}\" }\n")},
      {"soft_error", "error in a 200", "gets a 200 that holds an error", kind_key("soft_error"),
       Scope::plain_http, &RequestTraits::has_soft_errors},
      {"late_error", "error after headers", "fails after its headers", kind_key("soft_error"), Scope::grpc},
      {"stream_fails", "stream fails", "fails halfway through its stream", how_keys("stream_cut", "error"),
       Scope::grpc, &RequestTraits::has_messages},
      {"stream_stalls", "stream stalls", "stalls halfway through its stream", how_keys("stream_cut", "hang"),
       Scope::grpc, &RequestTraits::has_messages, FaultRole::stall},
      {"refuse_stream", "REFUSED_STREAM", "has its stream refused", kind_key("refuse_stream"),
       Scope::any_http, &RequestTraits::is_http2, FaultRole::ordinary, true},
      {"goaway", "GOAWAY", "lies above a GOAWAY", kind_key("goaway"), Scope::any_http,
       &RequestTraits::is_http2, FaultRole::ordinary, true},
      {"reset_stream", "RST_STREAM", "is carried out and has its stream reset",
       kind_key("reset_stream", "commit = true\n"), Scope::any_http, &RequestTraits::is_http2},
      {"freeze", "frozen connection", "meets a connection that goes dead", kind_key("freeze"),
       Scope::any_http, &RequestTraits::is_http2, FaultRole::stall},
  };
}

std::vector<CatalogueFault> involved_faults() {
  return {
      {"late_commit", "late commit", "loses its connection and commits five minutes later",
       kind_key("reset", "commit = \"5m\"\n"), Scope::any_http, &RequestTraits::writes,
       FaultRole::late_commit},
      {"crash", "crash after it", "is carried out as the program crashes", kind_key("crash"), Scope::any,
       nullptr, FaultRole::crash},
      {"crash_before", "crash before it", "is lost as the program crashes",
       kind_key("crash", "commit = false\n"), Scope::any, &RequestTraits::writes, FaultRole::crash},
      {"partial", "an item fails", "gets a 200 in which an item failed", kind_key("partial"),
       Scope::plain_http, &RequestTraits::has_items},
      {"session_lost", "session lost", "finds its session gone", kind_key("session_lost"), Scope::plain_http,
       &RequestTraits::has_session},
  };
}

/// Each needs something that only some exchanges show.
std::vector<CatalogueFault> invited_faults() {
  constexpr Scope http = Scope::plain_http;
  return {
      {"wrong_byte", "wrong byte", "gets a reply with one wrong byte", how_keys("corrupt", "flip"), http,
       &RequestTraits::is_verifiable},
      {"wrong_page", "HTML for a download", "gets a page of HTML with a 200", how_keys("corrupt", "html"),
       http, &RequestTraits::has_hash_elsewhere},
      {"cut_gzip", "gzip ends early", "gets a gzip stream that ends early", how_keys("corrupt", "gzip"), http,
       &RequestTraits::accepts_gzip},
      {"range_ignored", "Range ignored", "gets the whole body for its Range", kind_key("ignore_range"), http,
       &RequestTraits::asks_range},
      {"too_large", "413", "is rejected with a 413", status_keys(413), http, &RequestTraits::sends_list},
      {"killed_midway", "killed midway", "is half delivered as the program is killed",
       kind_key("crash", "after = \"50%\"\n"), http, &RequestTraits::is_saved, FaultRole::kill},
      {"unresolved", "no such name", "does not resolve", kind_key("dns"), Scope::any, nullptr,
       FaultRole::on_connect},
  };
}

std::vector<CatalogueFault> faults_of_systems() {
  constexpr Scope any = Scope::any;
  constexpr auto pushes = &RequestTraits::has_pushed_messages;
  constexpr auto on_call = FaultRole::on_call;
  return {
      {"not_serializable", "40001", "gets a serialization failure", code_keys("40001"), any,
       &RequestTraits::commits_sql},
      {"deadlock", "deadlock", "is ended for a deadlock", code_keys("40P01"), any,
       &RequestTraits::writes_sql},
      {"read_only", "read-only", "finds the server read-only", code_keys("25006"), any,
       &RequestTraits::writes_sql},
      {"too_many_clients", "too many clients", "finds too many connections", code_keys("53300"), any,
       &RequestTraits::signs_in_to_sql},
      {"query_out_of_memory", "53200", "runs out of memory", code_keys("53200"), any,
       &RequestTraits::reads_sql},
      {"slow_query", "slow query", "takes a day", kind_key("delay", "delay = \"24h\"\n"), any,
       &RequestTraits::reads_sql, FaultRole::stall},
      {"replica", "READONLY", "finds a read-only replica", code_keys("READONLY"), any,
       &RequestTraits::writes_redis},
      {"out_of_memory", "OOM", "finds the server out of memory", code_keys("OOM"), any,
       &RequestTraits::writes_redis},
      {"socket_closed", "closed midway", "is closed between two messages", how_keys("stream_cut", "clean"),
       Scope::plain_http, pushes, FaultRole::stall},
      {"socket_reset", "reset midway", "is reset between two messages", how_keys("stream_cut", "reset"),
       Scope::plain_http, pushes, FaultRole::stall},
      {"socket_silent", "silence midway", "falls silent between two messages", how_keys("stream_cut", "hang"),
       Scope::plain_http, pushes, FaultRole::stall},
      {"twice", "twice", "is delivered twice", kind_key("duplicate"), any, nullptr, on_call},
      {"twice_at_once", "twice at once", "is delivered twice at once",
       kind_key("duplicate", "concurrent = true\n"), any, nullptr, on_call},
      {"late_copy", "late copy", "is delivered again ten minutes late",
       kind_key("duplicate", "delay = \"10m\"\n"), any, nullptr, on_call},
      {"out_of_order", "out of order", "comes after the next", kind_key("reorder"), any, nullptr, on_call},
      {"hang_up", "caller leaves", "is abandoned by its caller", kind_key("hang_up", "first = 1\n"), any,
       nullptr, on_call},
  };
}

std::vector<CatalogueFault> faults_of_models() {
  constexpr Scope http = Scope::plain_http;
  constexpr auto role = FaultRole::of_model;
  return {
      {"length", "out of tokens", "gets an answer that is cut by its length", how_keys("model", "length"),
       http, &RequestTraits::is_turn, role},
      {"content_filter", "filtered", "gets an answer that is cut by a filter",
       how_keys("model", "content_filter"), http, &RequestTraits::has_filter, role},
      {"broken_arguments", "broken arguments", "gets arguments that do not parse",
       how_keys("model", "bad_arguments"), http, &RequestTraits::may_break_arguments, role, true},
      {"unfit_arguments", "unfit arguments", "gets arguments that do not fit",
       how_keys("model", "bad_arguments") + "parses = true\n", http, &RequestTraits::may_omit_argument, role,
       true},
      {"unknown_tool", "unknown tool", "gets a call of an unknown tool", how_keys("model", "unknown_tool"),
       http, &RequestTraits::may_choose_tool, role, true},
      {"never_stops", "never stops", "meets a model that never stops", how_keys("model", "never_stops"), http,
       &RequestTraits::may_go_on, role},
      {"repeat_call", "tool again", "gets a call of the failed tool again",
       how_keys("model", "repeat_call") + "after_error = true\n", http, &RequestTraits::follows_failed_tool,
       role},
      {"tool_error", "error after a commit", "commits and gets a 200 that holds an error",
       kind_key("soft_error", "commit = true\n"), http, &RequestTraits::is_rpc_write_of_tool},
  };
}

std::vector<CatalogueFault> minor_faults() {
  constexpr auto json = &RequestTraits::has_json_reply;
  constexpr auto model = &RequestTraits::asks_model;
  constexpr auto stream = &RequestTraits::streams_answer;
  constexpr Scope http = Scope::plain_http;
  std::vector<CatalogueFault> all{
      {"close", "closed", "has its connection closed", kind_key("close"), Scope::any_http},
      {"garbage", "not HTTP", "gets bytes that are not HTTP", kind_key("garbage"), Scope::any_http},
      {"silence", "silence", "is neither carried out nor answered", kind_key("hang"), Scope::any_http,
       nullptr, FaultRole::hang},
      {"slow", "slow", "is answered after 20 seconds", kind_key("delay", "delay = \"20s\"\n"),
       Scope::any_http, nullptr, FaultRole::stall},
      {"drip", "drip", "gets a reply that drips for a minute", kind_key("drip", "over = \"1m\"\n"),
       Scope::any_http, nullptr, FaultRole::stall},
      {"empty", "empty body", "gets an empty body", how_keys("malformed_json", "empty"), http, json},
      {"html", "HTML", "gets a page of HTML", how_keys("malformed_json", "html"), http, json},
      {"date_hint", "dated hint", "gets a 503 with a date in Retry-After",
       status_keys(503, "retry_after = \"10s\"\nretry_after_as = \"date\"\n"), http, nullptr,
       FaultRole::hint},
      {"long_hint", "long hint", "gets a 429 with a Retry-After of 3 minutes",
       status_keys(429, "retry_after = \"3m\"\n"), http, nullptr, FaultRole::hint},
      {"answers_cut", "answer cut", "gets a final answer that is cut by its length",
       how_keys("model", "length") + "only_answers = true\n", http, &RequestTraits::may_go_on,
       FaultRole::of_model},
      {"overloaded", "overloaded", "finds the model overloaded", error_keys("overloaded"), http, model},
      {"quota", "quota", "finds the quota spent", error_keys("quota"), http, model},
      {"context_length", "long prompt", "is told that its prompt is too long", error_keys("context_length"),
       http, model},
      {"answer_ends", "answer ends", "gets an answer that ends halfway", how_keys("stream_cut", "clean"),
       http, stream},
      {"answer_fails", "answer fails", "gets an answer that ends in an error",
       how_keys("stream_cut", "error"), http, stream},
      {"answer_reset", "answer reset", "gets an answer that is reset halfway",
       how_keys("stream_cut", "reset"), http, stream},
      {"answer_stalls", "answer stalls", "gets an answer that stalls halfway", how_keys("stream_cut", "hang"),
       http, stream},
      {"throttled", "throttled", "is throttled", error_keys("rate_limit"), http, &RequestTraits::asks_aws},
      {"refused", "", "", kind_key("refuse", "until = \"4s\"\n"), Scope::any_http, nullptr,
       FaultRole::on_connect}};
  for (const int status : {400, 404, 408, 429, 500, 502, 504}) {
    const auto name = std::to_string(status);
    all.push_back({name, "bare " + name, "gets a " + name, status_keys(status)});
  }
  return all;
}

/// They show which codes a service config lists, and how many attempts it allows when no deadline interferes.
std::vector<CatalogueFault> faults_for_service_config() {
  std::vector<CatalogueFault> all{
      {"no_retry", "", "gets UNAVAILABLE with a negative pushback",
       code_keys("UNAVAILABLE", "retry_after = \"never\"\n"), Scope::grpc, nullptr, FaultRole::survey},
      {"short_pushback", "", "gets UNAVAILABLE with a short pushback",
       code_keys("UNAVAILABLE", "retry_after = \"70ms\"\n"), Scope::grpc, nullptr, FaultRole::count}};
  // ALREADY_EXISTS and OUT_OF_RANGE are answers to many a client.
  for (const std::string code :
       {"CANCELLED", "UNKNOWN", "NOT_FOUND", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED", "UNIMPLEMENTED", "INTERNAL", "DATA_LOSS"})
    all.push_back(
        {lower(code), code, "gets " + code, code_keys(code), Scope::grpc, nullptr, FaultRole::survey});
  return all;
}

}  // namespace

bool CatalogueFault::is_worded_for(const RequestTraits& traits) const {
  return scope == Scope::plain_http ? traits.is_plain_http()
         : scope == Scope::grpc     ? traits.is_grpc
                                    : scope == Scope::any || !traits.is_bytes;
}

bool CatalogueFault::fits(const RequestTraits& traits) const {
  return is_worded_for(traits) && (!needs || traits.*needs) && (traits.restarts || role != Role::crash) &&
         (role != Role::kill || traits.is_command) && role != Role::on_connect && role != Role::on_call &&
         (!traits.is_poll || loses_answer());
}

const CatalogueFault& fault_named(std::string_view name) {
  return *std::ranges::find(catalogue(), name, &CatalogueFault::name);
}

std::span<const CatalogueFault> catalogue() {
  static const auto all = [] {
    std::vector<CatalogueFault> joined;
    for (const auto& part :
         {simple_faults(), ranked(CatalogueFault::Rank::variant, variant_faults()), involved_faults(),
          ranked(CatalogueFault::Rank::variant, invited_faults()),
          ranked(CatalogueFault::Rank::variant, faults_of_systems()), faults_of_models(),
          ranked(CatalogueFault::Rank::minor, minor_faults()), faults_for_service_config()})
      joined.insert(joined.end(), part.begin(), part.end());
    return joined;
  }();
  return all;
}

}  // namespace brownout
