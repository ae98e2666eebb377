#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

constexpr ProtocolAdvice no_advice{};

constexpr ProtocolAdvice tool_advice{
    .ignored_failure = {
        .title = "Claims success after a tool failed",
        .program = "note a tool's error, `isError` included, and end as a failure or as degraded: a model's "
                   "last words do not say whether the work was done.",
        .route = "If the agent can do without this tool, mark its route optional = true."}};

constexpr ProtocolAdvice grpc_advice{
    .ignored_error_in_reply =
        {"Does not wait for the status of a call",
         "wait for the call's status, which follows its messages, and fail or retry unless it is OK."},
    .repeated_write =
        {.title = "Writes twice when a reply is lost",
         .program =
             "send one request_id on all attempts, or do not repeat the write: a call that failed, even "
             "with DEADLINE_EXCEEDED, may have been carried out.",
         .route =
             R"(If the server drops repeats, set idempotency = "key" on the route, and name the field with `key`.)"},
    .retried_permanent_error =
        {.title = "Retries a code that no retry can cure",
         .program =
             "keep retryableStatusCodes, and any retry loop of your own, to UNAVAILABLE, RESOURCE_EXHAUSTED, "
             "ABORTED and the like, and stop at a negative pushback.",
         .scenario =
             "If this service means that code as a transient one, set permanent = false on its fault.",
         .skip_if = "this service means that code as a transient one"},
    .ignored_hint = {"Retries sooner than the pushback allows",
                     "let the channel retry, by a service config, or wait as long as the trailer "
                     "grpc-retry-pushback-ms says."},
    .hint_ignored_by_stack = {"Has a channel that ignores the pushback",
                              "this attempt is the channel's own, so its library ignores the pushback here. "
                              "Update it, or use a retryPolicy."},
    .no_deadline = {
        "Waits for ever, with no deadline",
        "give every call a deadline, or set `timeout` in its service config: gRPC has none by default."}};

}  // namespace

const ProtocolAdvice& advice_for(const Exchange& exchange) {
  if (exchange.grpc) return grpc_advice;
  return exchange.path.starts_with("tools/call ") ? tool_advice : no_advice;
}

}  // namespace brownout
