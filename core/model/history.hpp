#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/duration.hpp"
#include "core/model/exchange_detail.hpp"
#include "core/model/http_rules.hpp"
#include "core/model/left_files.hpp"

// What happened in a scenario: the only input of the checks. Calls, exchanges and effects are numbered
// from 1 in each run, and number n is at index n - 1. Nothing here holds a credential, but any string may
// hold control characters or invalid UTF-8.
namespace brownout {

enum class Outcome { success, degraded, failure };
inline constexpr std::array<std::string_view, 3> outcome_names{"success", "degraded", "failure"};

/// Why a call ended. `real_time_limit` is the guard that applies when a scenario sets no `time_limit`. The
/// next two follow a `crash` fault: `terminated` had a grace period in which to clean up, and `killed` had no
/// such chance. After `hung_up` nobody was there to hear how it ended. `over_budget` passed the scenario's
/// cap on requests or tokens.
enum class CallEnding {
  finished,
  crashed,
  time_limit,
  real_time_limit,
  request_limit,
  killed,
  terminated,
  hung_up,
  over_budget
};
inline constexpr std::array<std::string_view, 9> call_ending_names{
    "finished", "crashed",    "time_limit", "real_time_limit", "request_limit",
    "killed",   "terminated", "hung_up",    "over_budget"};

/// The standard output of a call, or a service's reply.
struct Printed {
  std::optional<std::string> text;  ///< where it is within its limit
  std::optional<LeftFile> as_file;  ///< beyond that, it is compared as a file is

  std::string_view view() const { return text ? std::string_view(*text) : ""; }
};

/// One of the requests that a call sent to a service.
struct CallRequest {
  std::string name;
  Duration start{};
  Duration end{};
  int status = 0;              ///< 0 if no reply came
  std::string fault;           ///< "duplicate", "reorder" or "hang_up"
  bool was_abandoned = false;  ///< by its caller
  bool was_dropped = false;    ///< the service ended without an answer, while SIGTERM still gave it time
};

struct Call {
  Outcome outcome = Outcome::failure;
  CallEnding ending = CallEnding::finished;
  std::string detail;  ///< "exit 1", "killed by SIGSEGV", "HTTP 503"
  Duration start{};
  Duration end{};
  std::string output;              ///< its beginning and its end, if it was long
  std::vector<std::string> found;  ///< which of the texts that the scenario names were in the whole output
  bool accepted =
      false;  ///< a service said that it would go on with the work, and was not asked how that ended
  std::vector<std::string> log;  ///< a workflow's events, each one JSON object
  int reruns = 0;                ///< how often it exited in order to be run again
  Printed printed;
  int status = 0;                 ///< of a service's reply to the call's own request; 0 if none came
  int crashes = 0;                ///< how often a `crash` fault struck its program
  bool polled = false;            ///< a service was asked, after its reply, how the work had ended
  bool output_is_untold = false;  ///< by the test that reported it to `serve`
  bool status_is_untold = false;
  std::vector<std::string> output_by_start;  ///< `output` apart, if its program was started several times
  std::vector<CallRequest> requests;         ///< if it had several, or one met trouble

  /// We ended it, at one of its limits.
  bool stopped() const {
    return ending == CallEnding::time_limit || ending == CallEnding::real_time_limit ||
           ending == CallEnding::request_limit || ending == CallEnding::over_budget;
  }
  bool ended_by_fault() const {
    return ending == CallEnding::killed || ending == CallEnding::terminated || ending == CallEnding::hung_up;
  }
  bool met_own_fault() const {
    return std::ranges::count(requests, "", &CallRequest::fault) < std::ssize(requests);
  }
};

/// `open`: still held when the run ended. `dropped`: the upstream closed or reset the connection.
enum class Ending { open, replied, client_left, dropped };
inline constexpr std::array<std::string_view, 4> ending_names{"open", "replied", "client_left", "dropped"};

/// What a fault does to a client. Code goes by this, and never by the name of a fault's kind.
enum class Symptom {
  none,
  error_status,  ///< another status in place of the good reply
  slow,          ///< the good reply, late
  hang,          ///< no end to the reply
  dropped,       ///< the connection ends before any byte of a reply
  not_http,
  cut_body,
  bad_syntax,   ///< a whole reply whose body does not parse
  wrong_shape,  ///< a body that parses, without what the client needs
  refused,
  no_answer,  ///< connecting never ends
  bad_certificate,
  soft_error,     ///< a 200 that holds an error
  crash,          ///< its own process is ended
  unprocessed,    ///< it is told that its request was not looked at, so sending that again is no retry
  wrong_bytes,    ///< a whole reply, which only a digest or its encoding shows to be wrong
  unresolved,     ///< the name of its host does not resolve
  cut_answer,     ///< a model stops before it has finished, and says so
  bad_call,       ///< a model calls a tool in a way that cannot be run
  repeated_call,  ///< a model calls a tool once more
  endless_calls,  ///< a model does so for ever
};
inline constexpr std::array<std::string_view, 21> symptom_names{
    "none",       "error_status",  "slow",         "hang",        "dropped",    "not_http",
    "cut_body",   "bad_syntax",    "wrong_shape",  "refused",     "no_answer",  "bad_certificate",
    "soft_error", "crash",         "unprocessed",  "wrong_bytes", "unresolved", "cut_answer",
    "bad_call",   "repeated_call", "endless_calls"};

/// An exchange as text, as far as it was sent, and up to a few kilobytes. In a long run, only the first
/// exchanges and the evidence have one.
struct Transcript {
  std::string request;
  std::string reply;
};

/// What an exchange has beyond HTTP if it is a call of gRPC.
struct GrpcCall {
  std::string code;                  ///< "UNAVAILABLE"; empty if none was sent
  std::optional<Duration> deadline;  ///< the moment that its `grpc-timeout` named
  int previous_attempts = 0;         ///< as its channel says; 0 where the program itself retries
};

struct Exchange {
  int id = 0;
  int call = 0;     ///< 0 when no call can be named
  int chain = 0;    ///< from 1 in each run
  int request = 0;  ///< equal for exchanges of one call that are "the same request"
  int connection = 0;
  std::optional<int> stream;  ///< its id in HTTP/2
  int credentials = 0;        ///< equal for equal credentials, 0 for none
  int status = 0;             ///< 0 if none was sent. In gRPC, the one that means the same as its code
  int tokens = 0;             ///< the usage that an LLM API reported
  int effect = 0;             ///< the effect that it committed, or whose reply it replayed
  int undoes = 0;             ///< the effect that it was aimed at, whether or not it got through
  int replaces = 0;           ///< a failed chain whose work this one does in another way
  std::string upstream;
  std::string host;   ///< that the program asked for, if that was intercepted
  std::string route;  ///< "upstream.route"; empty if no route matched
  std::string method;
  std::string path;
  std::string query;
  std::string key;    ///< its idempotency key
  std::string ref;    ///< the route's `ref` for it
  std::string fault;  ///< the kind of the fault that fired
  std::uint64_t body_bytes = 0;
  std::uint64_t body_digest = 0;
  std::uint64_t payload_digest = 0;  ///< of path, query and body, less what may change between attempts
  Duration start{};
  Duration end{};
  Duration skipped{};                ///< how much of the time before its start warp had jumped over
  std::optional<Duration> retry_at;  ///< the moment that its hint named
  Ending ending = Ending::open;
  Symptom symptom = Symptom::none;  ///< of its fault
  bool failed = false;
  bool permanent = false;  ///< it got an injected error that no retry can cure
  bool tolerable = false;  ///< its reply was corrupted in a way that a client may rightly accept
  bool reused = false;     ///< its connection had carried a request before
  bool replayed = false;
  bool lost_body = false;   ///< a retry with only a beginning of its chain's body, or none
  bool overlapped = false;  ///< the attempt before it in its chain was still held when it came
  bool corrected = false;   ///< it follows a permanent error, with new credentials or conditions
  bool follows = false;     ///< it is no retry: it follows a redirect, a restart, or what a model said
  bool ambiguous = false;  ///< the program makes it several times, and it could be in another of those chains
  std::optional<GrpcCall> grpc;
  std::shared_ptr<Transcript> transcript;
  ExchangeDetail detail;

  // The checks ask these, and never for a protocol.

  /// It is no HTTP request, but bytes on their way to a database. Then `method` says what they ask for.
  bool is_bytes() const { return path.empty(); }
  bool opens_websocket() const { return status == switching_protocols; }
  /// The server was well, and its model was not.
  bool model_misbehaved() const { return symptom >= Symptom::cut_answer; }
  bool has_good_status() const { return status / 100 == 2 || opens_websocket(); }
  /// Its method is no read's. In gRPC every request is a POST.
  bool may_write() const { return grpc ? !detail.request.only_reads : is_write(method); }
  bool may_read() const { return grpc ? detail.request.intent != Intent::creates : !is_write(method); }
  /// Neither its method nor its content rules out that a real server keeps something of it.
  bool may_change_server() const {
    return detail.sent ? detail.sent->may_write() : is_write(method) && !detail.request.only_reads;
  }
  bool spans_one_of(const std::set<Duration>& moments) const {
    return moments.lower_bound(start) != moments.upper_bound(end);
  }
  /// The server carried it out, whatever the client heard of that.
  bool was_applied() const {
    return effect != 0 || detail.carried_out || (detail.real_status / 100 == 2 && may_change_server());
  }
  /// A request of its protocol tells the server its deadline, if it has one.
  bool can_state_deadline() const { return grpc.has_value(); }
  std::optional<Duration> stated_deadline() const { return grpc ? grpc->deadline : std::nullopt; }
  /// How many attempts the client's own stack made before it, where the protocol numbers them.
  std::optional<int> attempts_by_stack() const {
    return grpc ? std::optional(grpc->previous_attempts) : std::nullopt;
  }
  /// A hint gives the whole wait and starts the client's schedule again, where others only give a minimum.
  bool hint_sets_wait() const { return grpc.has_value(); }
};

/// Between the two, the program was started again, or its model called a tool again.
inline bool starts_afresh(const Exchange& before, const Exchange& after) {
  return before.detail.restarts != after.detail.restarts ||
         (!after.detail.turn && before.detail.idle_turns != after.detail.idle_turns);
}

struct Effect {
  std::string id;  ///< the `{{id}}` of its reply
  std::string route;
  int exchange = 0;
  Duration commit{};
  int undone_by = 0;   ///< an exchange, or 0 while it is live
  bool found = false;  ///< the client looked for it, and was shown it
  std::string item;    ///< the name of the item of a batch that it is
};

/// The stretch of a run in which a fault with `from` or `until` was armed, or an upstream was unreachable.
struct FaultWindow {
  std::string upstream;
  std::string kind;
  Duration from{};
  Duration until{};             ///< no later than the end of the run
  bool hides_attempts = false;  ///< connections never got as far as a request
  Symptom symptom = Symptom::none;
};

/// What a `crash` fault did to the subject.
struct Kill {
  int call = 0;  ///< 0 for the program of all calls
  Duration at{};
  std::string signal;  ///< "SIGKILL" or "SIGTERM"
  std::optional<Duration> restarted_at;
  std::string process;  ///< the name of a [process]
};

/// Something that a service keeps asking while it has nothing to do: a poll, a ping or a heartbeat.
struct Beat {
  std::string request;  ///< in words
  std::uint64_t shape = 0;
  std::uint64_t answer = 0;  ///< the gist of what it is told
  Duration pace{};
  int count = 0;  ///< of those that were left out of the exchanges
};

/// One more call after a run's own, with the faults gone, in the world that the run has left.
struct Rerun {
  Call call;
  LeftFiles left;
  std::optional<std::string> observed;
  std::map<std::string, int> live_effects;  ///< by route, with those of the run itself
  bool wrote_anew = false;                  ///< a server took a write of it for a new one
  std::string last_refusal;                 ///< "LOCK / got 423"
};

struct Run {
  std::vector<Call> calls;
  std::vector<Exchange> exchanges;
  std::vector<Effect> effects;
  std::vector<FaultWindow> windows;
  std::vector<Kill> kills;
  std::vector<Beat> chatter;
  Duration duration{};
  int peak_connections = 0;
  int concurrency = 1;       ///< how many calls may overlap
  bool calls_mixed = false;  ///< calls overlapped on the same ports, so only a `ref` tells them apart
  bool cut_short = false;    ///< more happened than a history may hold
  bool stalled = false;      ///< brownout itself was held up, so the times are wrong
  Duration cpu_wait{};       ///< how long a wait for a CPU may have delayed any one step of the subject
  bool mistimed =
      false;  ///< time was skipped for the subject, and something that it relies on did not follow
  std::optional<std::string> observed;  ///< what `observe` printed afterwards
  std::string observe_error;            ///< why that is missing, if there is an `observe`
  LeftFiles left;
  std::shared_ptr<const Rerun> rerun;  ///< if it left something that could stand in the way
};

/// There are calls, and each claims success.
inline bool are_all_successes(const std::vector<Call>& calls) {
  return !calls.empty() && std::ranges::count(calls, Outcome::success, &Call::outcome) == std::ssize(calls);
}

inline bool is_over_budget(const Run& run) {
  return std::ranges::count(run.calls, CallEnding::over_budget, &Call::ending) > 0;
}

/// By route.
inline std::map<std::string, int> live_effects_in(const Run& run) {
  std::map<std::string, int> live;
  for (const Effect& effect : run.effects) {
    if (effect.undone_by == 0) ++live[effect.route];
  }
  return live;
}

/// What the checks need to know of a route.
struct RouteFacts {
  std::string name;
  bool effect = false;
  bool optional = false;
  std::string undoes;
  std::vector<std::string> fallback_for;
  bool expires = false;
  bool guessed = false;  ///< no file describes it, so its writes are known by their method
  std::string finds;
  bool relays_bytes = false;  ///< it stands for all that goes to a tcp:// upstream
};

struct Reference;

/// What runs other than a scenario's own have shown.
struct Learnt {
  std::shared_ptr<const Reference> reference;
  bool reference_is_on_doubt = false;  ///< the scenario did not ask for it
  /// The pairs of routes whose requests did not wait for each other when all replies were slow.
  std::optional<std::set<std::pair<std::string, std::string>>> side_by_side;
  /// By route, the shortest time for which the client held a request when every attempt was kept waiting.
  std::optional<std::map<std::string, Duration>> shortest_hold;
  /// With another permanent error in place of each injected 404, no call that met one claimed success.
  bool tells_not_found_apart = false;
  /// The routes on which a channel of gRPC hedges. It sends the next hedge at once when one fails.
  std::set<std::string> hedged_routes;
  /// Reads, by their content, to which another reply was tried: it changed how the call ended, or it did not.
  std::set<std::uint64_t> deciding_reads;
  std::set<std::uint64_t> idle_reads;
  /// The rerun after a run with no fault.
  std::shared_ptr<const Rerun> control;
};

struct History {
  std::vector<RouteFacts> routes;
  std::vector<Run> runs;
  Duration allowance{};     ///< how far off a measured time may be
  bool of_service = false;  ///< the subject lives on between calls
  Learnt learnt;
};

/// The name of `value` in its table of names.
template <class Enum, std::size_t Size>
constexpr std::string_view name_in(const std::array<std::string_view, Size>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

constexpr std::string_view name_of(Outcome value) { return name_in(outcome_names, value); }
constexpr std::string_view name_of(CallEnding value) { return name_in(call_ending_names, value); }
constexpr std::string_view name_of(Symptom value) { return name_in(symptom_names, value); }
constexpr std::string_view name_of(Ending value) { return name_in(ending_names, value); }

}  // namespace brownout
