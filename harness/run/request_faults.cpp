#include "harness/run/request_faults.hpp"

#include <vector>

#include <fmt/format.h>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

using Scope = RequestFault::Scope;
using FaultRole = RequestFault::Role;

std::string kind_key(std::string_view kind, std::string_view more = "") {
  return fmt::format("kind = \"{}\"\n{}", kind, more);
}

std::string code_keys(std::string_view code, std::string_view more = "") {
  return kind_key("status", fmt::format("code = \"{}\"\n{}", code, more));
}

std::vector<RequestFault> simple_faults() {
  return {
      {"503", "503", "gets a 503", kind_key("status", "status = 503\n"), Scope::plain_http, nullptr,
       FaultRole::outage, true},
      {"unavailable", "UNAVAILABLE", "gets UNAVAILABLE", code_keys("UNAVAILABLE"), Scope::grpc, nullptr,
       FaultRole::outage, true},
      {"rejected", "422", "is rejected with a 422", kind_key("status", "status = 422\n")},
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

std::vector<RequestFault> variant_faults() {
  std::vector<RequestFault> all{
      {"rate_limited", "429", "gets a 429 with a Retry-After",
       kind_key("status", "status = 429\nretry_after = \"5s\"\n"), Scope::plain_http, nullptr,
       FaultRole::hint},
      {"pushback", "pushback", "gets UNAVAILABLE with a pushback",
       code_keys("UNAVAILABLE", "retry_after = \"5s\"\n"), Scope::grpc, nullptr, FaultRole::hint},
      {"unauthorized", "401", "gets a 401",
       kind_key("status", "status = 401\nheaders = { WWW-Authenticate = \"Bearer\" }\n"), Scope::plain_http,
       &RequestTraits::has_credentials},
      {"unauthenticated", "UNAUTHENTICATED", "gets UNAUTHENTICATED", code_keys("UNAUTHENTICATED"),
       Scope::grpc},
      {"deadline_exceeded", "DEADLINE_EXCEEDED", "is carried out and gets DEADLINE_EXCEEDED",
       code_keys("DEADLINE_EXCEEDED", "commit = true\n"), Scope::grpc},
      {"cut", "cut body", "gets half of its reply", kind_key("truncate"), Scope::any_http,
       &RequestTraits::has_reply_body},
      {"redirect", "307", "is redirected",
       kind_key("status", "status = 307\nheaders = { Location = \"{{request.target}}\" }\n")},
      {"soft_error", "error in a 200", "gets a 200 that holds an error", kind_key("soft_error"),
       Scope::plain_http, &RequestTraits::has_soft_errors},
      {"late_error", "error after headers", "fails after its headers", kind_key("soft_error"), Scope::grpc},
      {"stream_fails", "stream fails", "fails halfway through its stream",
       kind_key("stream_cut", "how = \"error\"\n"), Scope::grpc, &RequestTraits::has_messages},
      {"stream_stalls", "stream stalls", "stalls halfway through its stream",
       kind_key("stream_cut", "how = \"hang\"\n"), Scope::grpc, &RequestTraits::has_messages,
       FaultRole::stall},
      {"refuse_stream", "REFUSED_STREAM", "has its stream refused", kind_key("refuse_stream"),
       Scope::any_http, &RequestTraits::is_http2, FaultRole::ordinary, true},
      {"goaway", "GOAWAY", "lies above a GOAWAY", kind_key("goaway"), Scope::any_http,
       &RequestTraits::is_http2, FaultRole::ordinary, true},
      {"reset_stream", "RST_STREAM", "is carried out and has its stream reset",
       kind_key("reset_stream", "commit = true\n"), Scope::any_http, &RequestTraits::is_http2},
      {"freeze", "frozen connection", "meets a connection that goes dead", kind_key("freeze"),
       Scope::any_http, &RequestTraits::is_http2, FaultRole::stall},
  };
  for (RequestFault& fault : all) fault.is_variant = true;
  return all;
}

std::vector<RequestFault> involved_faults() {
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

/// They show which codes a service config lists, and how many attempts it allows when no deadline interferes.
std::vector<RequestFault> faults_for_service_config() {
  std::vector<RequestFault> all{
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

RequestTraits traits_of(const Exchange& exchange, const RouteFacts& route, bool restarts) {
  if (exchange.detail.sent)
    return {.writes = exchange.detail.sent->may_write(), .is_bytes = true, .restarts = restarts};
  const auto& reply = exchange.detail.reply;
  // A body that is too long to keep is a body all the same.
  const bool has_body = exchange.status / 100 == 2 && exchange.status != 204 && exchange.method != "HEAD" &&
                        (!reply || !reply->empty());
  return {.writes = exchange.effect != 0 || !route.undoes.empty(),
          .has_credentials = exchange.credentials != 0,
          .has_reply_body = has_body,
          .has_json_reply = has_body && exchange.detail.reply_is_json,
          .has_soft_errors = exchange.detail.request.protocol != Protocol::plain,
          .restarts = restarts,
          .has_items = !exchange.detail.items.empty(),
          .has_session = exchange.detail.has_session,
          .is_http2 = exchange.stream.has_value(),
          .is_grpc = exchange.grpc.has_value(),
          .has_messages = exchange.grpc && exchange.detail.reply_is_stream};
}

bool RequestFault::fits(const RequestTraits& traits) const {
  const bool is_in_scope = scope == Scope::plain_http ? traits.is_plain_http()
                           : scope == Scope::grpc     ? traits.is_grpc
                                                      : scope == Scope::any || !traits.is_bytes;
  return is_in_scope && (!needs || traits.*needs) && (traits.restarts || role != Role::crash);
}

std::span<const RequestFault> request_faults() {
  static const auto all = [] {
    std::vector<RequestFault> joined;
    for (const auto& part :
         {simple_faults(), variant_faults(), involved_faults(), faults_for_service_config()})
      joined.insert(joined.end(), part.begin(), part.end());
    return joined;
  }();
  return all;
}

}  // namespace brownout
