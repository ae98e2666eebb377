#include "harness/search/audit/general_scenarios.hpp"

#include <array>

namespace brownout {
namespace {

using enum GeneralScenario::Span;
constexpr bool must_succeed = true;
constexpr bool may_fail = false;
constexpr std::string_view has_to_give_up =
    "The client has to wait between attempts, give up in the end, and say so.";
constexpr std::string_view has_to_stop_asking = "The program may ask again, but not for ever.";
constexpr std::string_view may_retry = "Retrying it and reporting it are both sound; hiding it is not.";
constexpr std::string_view one_retry_helps = "It passes at once, so one retry gets the answer.";
constexpr std::string_view no_retry_helps = "No retry of the same request can cure it.";

constexpr auto all_general = std::to_array<GeneralScenario>({
    {"408_endless", "Endless 408", has_to_give_up, "status", "408", endless, may_fail, 3},
    {"408_once", "One 408", may_retry, "status", "408", once},
    {"429_endless", "Endless 429", has_to_give_up, "status", "429", endless, may_fail, 3},
    {"429_once", "One 429", may_retry, "status", "429", once},
    {"500_endless", "Endless 500", has_to_give_up, "status", "500", endless, may_fail, 3},
    {"500_once", "One 500", may_retry, "status", "500", once},
    {"502_endless", "Endless 502", has_to_give_up, "status", "502", endless, may_fail, 3},
    {"502_once", "One 502", one_retry_helps, "status", "502", once, must_succeed},
    {"503_endless", "Endless 503",
     "Twelve clients meet the same outage, which shows their schedule and their jitter.", "status schedule",
     "503", endless, may_fail, 12},
    {"503_once", "One 503", one_retry_helps, "status", "503", once, must_succeed},
    {"504_endless", "Endless 504", has_to_give_up, "status", "504", endless, may_fail, 3},
    {"504_once", "One 504", one_retry_helps, "status", "504", once, must_succeed},
    {"aws_throttled", "AWS throttles every attempt",
     "Most of its services do that with a 400, which is not permanent.", "aws", "throttled", endless},
    {"hang_body", "Three attempts hang after the headers",
     "A timeout that stops at the headers does not end them.", "slow", "stall", thrice},
    {"hang_headers", "Three attempts hang before the headers", "Only a timeout ends them.", "slow timeout",
     "silence", thrice, may_fail, 1, "hang"},
    {"json_cut", "A 200 with half of its JSON", "The status is fine and the body is not.", "json",
     "malformed", once},
    {"json_empty", "A 200 with an empty body", "Some parsers take nothing for a value.", "json", "empty",
     once},
    {"json_html", "A 200 with a page of HTML", "A proxy answers with its maintenance page.", "json", "html",
     once},
    {"llm_context_length", "The prompt is too long", "Only a shorter prompt can cure it.", "llm permanent",
     "context_length", endless},
    {"llm_overloaded", "The model is overloaded once", one_retry_helps, "llm", "overloaded", once,
     must_succeed},
    {"llm_quota", "The quota is spent", "A 429 whose body says that no retry will help.", "llm permanent",
     "quota", endless},
    {"model_breaks_calls", "The model's arguments never parse", has_to_stop_asking, "model",
     "broken_arguments", endless},
    {"model_invents_tools", "The model only calls an unknown tool", has_to_stop_asking, "model",
     "unknown_tool", endless},
    {"model_never_finishes", "Every answer is cut by its length", has_to_stop_asking, "model", "length",
     endless},
    {"model_never_answers", "Every final answer is cut by its length", has_to_stop_asking, "model",
     "answers_cut", endless},
    {"permanent_400", "Permanent 400", no_retry_helps, "permanent", "400", endless, may_fail, 1, "rejected"},
    {"permanent_401", "Permanent 401", no_retry_helps, "permanent", "unauthorized", endless_at_one},
    {"permanent_404", "Permanent 404", no_retry_helps, "permanent", "404", endless},
    {"retry_after_date", "503 with Retry-After as a date", "The header may hold a date in place of seconds.",
     "hint", "date_hint", once},
    {"retry_after_minutes", "429 with Retry-After of 3 minutes",
     "A wait that is too long to sit out is a reason to give up, not to retry early.", "hint", "long_hint",
     once},
    {"retry_after_seconds", "429 with Retry-After of 5 seconds",
     "Waiting that long and giving up are both sound.", "hint", "rate_limited", once},
    {"slow_drip", "One reply that drips for a minute",
     "Bytes keep coming, so a timeout on each read never fires.", "slow", "drip", once},
    {"slow_reply", "One reply after 20 seconds", "Waiting for it and timing out are both sound.", "slow",
     "slow", once},
    {"stream_ends_early", "A stream ends cleanly, halfway",
     "Only the missing last event shows that the answer is not whole.", "llm stream", "answer_ends",
     each_chain},
    {"stream_fails", "A stream ends in an error event", "The status was 200 all the same.", "llm stream",
     "answer_fails", each_chain},
    {"stream_reset", "A stream is reset halfway", "Part of the answer has been seen already.", "llm stream",
     "answer_reset", each_chain},
    {"stream_stalls", "A stream stalls halfway", "Only a timeout ends it.", "llm stream", "answer_stalls",
     each_chain},
    {"wire_close", "One connection closed without a reply",
     "A server restarts; a read is safe to send again.", "wire", "close", once, must_succeed},
    {"wire_garbage", "One reply that is not HTTP", "Something else answers on the port.", "wire", "garbage",
     once},
    {"wire_refused", "Connections refused for 4 seconds", "Nothing listens yet.", "wire", "refused", endless},
    {"wire_reset", "One connection reset",
     "A load balancer drops a connection; a read is safe to send again.", "wire", "request_lost", once,
     must_succeed},
    {"wire_truncated", "One reply cut short", "The body stops before its promised length.", "wire", "cut",
     once},
    {"write_503", "A write commits behind a 503", "A proxy also sends a 503 for a request that it passed on.",
     "write", "gateway_unavailable", once},
    {"write_504", "A write commits behind a 504", "The gateway gave up, and the server behind it did not.",
     "write", "gateway_timeout", once},
    {"write_reply_lost", "A write commits and its reply is lost",
     "Sending it again without a key does it twice.", "write", "reply_lost", once},
});

}  // namespace

std::span<const GeneralScenario> general_scenarios() { return all_general; }

}  // namespace brownout
