#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/duration.hpp"
#include "core/model/history.hpp"
#include "mocks/http/message.hpp"
#include "mocks/http/url.hpp"
#include "mocks/net/tls.hpp"
#include "mocks/routing/route_pattern.hpp"

// The upstreams, routes and faults of a scenario, as its file describes them. Strings that go into a reply
// may hold {{placeholders}}.
namespace brownout {

class Api;
class Fault;
class GrpcApi;
class JsonSchema;
struct GrpcMethod;

struct ToolCall {
  std::string tool;
  std::string arguments = "{}";  ///< as it is sent, so it need not be JSON
};

/// What a model says: text, or calls of tools.
struct Turn {
  enum class Stop { finished, length, content_filter };

  std::string text = "Hello world";
  std::vector<ToolCall> calls;
  Stop stop = Stop::finished;
  bool is_misbehaviour = false;  ///< so the conversation gets no further by it
  bool is_scripted = false;      ///< otherwise the model reacts to the request
};

struct EventSpec {
  std::string name;
  std::string data;
  bool json = false;
  std::string id;
  std::optional<Duration> retry;
};

struct ReplySpec {
  Reply reply;
  std::optional<std::vector<EventSpec>> events;
  std::optional<Turn> turn;  ///< in place of a body, on the route of a model
  bool by_api = false;       ///< its `api`, or its `batch`, makes the body
  bool verbatim = false;     ///< its double braces are text
  Duration latency{};
};

struct Match {
  Pairs header;
  Pairs query;
  Pairs form;
  std::string json;  ///< an object, or empty
  std::vector<std::string> body_contains;
  Pairs path;  ///< values of its parameters
  std::size_t conditions = 0;

  bool operator==(const Match&) const = default;
};

enum class Idempotency { none, key, stripe, ref };

/// A route of an MCP server.
struct ToolSpec {
  std::string name;  ///< empty for the one that stands for every tool
  std::string description;
  std::string input_schema = R"({"type":"object"})";
  std::shared_ptr<const JsonSchema> validator;  ///< null if any arguments will do
};

/// A route whose requests carry items, each of which is an effect of its own.
struct BatchSpec {
  enum class Shape { elasticsearch, sqs, plain };

  Shape shape = Shape::plain;
  std::string items;  ///< of a plain one: the path of its list
  std::string name;   ///< and the field that names an item
};

/// A route that accepts the upgrade, and sends its events as messages.
struct WebSocketSpec {
  Duration interval = std::chrono::milliseconds{100};
  bool closes = false;  ///< after the last
};

/// A route of a REST resource: its reply is the pattern of what it shows of the items that a run has written.
struct ResourceSpec {
  enum class Action { list, create, read, update, put, remove };

  Action action = Action::read;
  std::string id;          ///< the field that names an item in paths. Without it, a list only has pages
  std::string at;          ///< where the item, or the list, stands in the reply
  std::string collection;  ///< under which its items are kept, if that is not its own path
  bool exists = true;      ///< an item of which the run knows nothing
  int conflict = 409;
  std::vector<std::string> filters;
  std::vector<std::string> page;  ///< the query parameters that choose one
  int first_page = 1;
  std::optional<int> page_size;
  std::string next;  ///< the field with the cursor of the next page
  std::string next_url;
};

struct RouteSpec {
  std::string name;  ///< "upstream.route"
  std::size_t upstream = 0;
  RoutePattern pattern;
  Match match;
  std::vector<ReplySpec> replies;  ///< at least one
  std::string endpoint;            ///< which ready route of its upstream's `api` this is
  bool found_by_api = false;       ///< and not by its pattern, so it gives way to every route that has one
  const GrpcMethod* method = nullptr;  ///< of its upstream's `proto`
  bool guessed = false;  ///< no table describes that method, so its name says whether it has effects
  bool is_model = false;
  bool converses = false;  ///< it is a model's, and takes a conversation
  bool turns_by_conversation = false;
  std::optional<ToolSpec> tool;
  std::optional<BatchSpec> batch;
  std::optional<WebSocketSpec> websocket;
  std::optional<ResourceSpec> resource;
  bool ranges = false;
  bool resumes = false;
  bool effect = false;
  bool catch_all = false;  ///< of an upstream without routes: only methods like POST are effects
  std::string ref;
  std::string key;              ///< where its idempotency key is, if not in a usual place
  bool key_is_guessed = false;  ///< so one in a usual place goes first
  std::vector<std::string> ignore;
  Idempotency idempotency = Idempotency::none;
  std::optional<std::size_t> undoes;
  std::string target;
  bool tombstones = false;
  bool expires = false;
  std::optional<std::size_t> lists;
  std::optional<std::size_t> finds;
  /// It ends the effect that its `target` names, or else those of the objects that its API finds in it.
  /// Unlike an undo it is a part of the work, and no call that fails is expected to send it.
  std::optional<std::size_t> ends;
  bool optional = false;
  std::vector<std::size_t> fallback_for;

  bool removes_objects() const { return ends && !effect; }
  bool commits_on(std::string_view verb) const {
    return effect && (catch_all ? is_cumulative(verb) : verb != "HEAD");
  }
  /// With no route to say so, a protocol may still know that its POST only reads.
  bool commits(const Exchange& exchange) const {
    const RequestFields& request = exchange.detail.request;
    const bool may_commit = exchange.grpc ? request.intent == Intent::creates : !request.only_reads;
    return commits_on(exchange.method) && (!catch_all || may_commit);
  }
};

struct UpstreamSpec {
  std::string name;
  std::vector<std::string> variables;  ///< further ones that get its URL
  std::uint16_t port = 0;
  bool tls = false;
  Http2Offer http2 = Http2Offer::if_nothing_else;
  std::optional<Origin> proxy;
  const Api* api = nullptr;
  std::shared_ptr<const GrpcApi> grpc;  ///< if it has a `proto`
  std::vector<std::string> hosts;       ///< patterns of the names whose connections reach it

  std::optional<Address> tcp_server;  ///< it speaks no HTTP, and relays bytes to this
  bool optional = false;              ///< a call may succeed without that server
  std::optional<Duration> idle_timeout;

  bool is_started = false;  ///< its real server is the run's own

  /// Clients also reach it under other names, with or without TLS.
  bool takes_either_scheme() const { return !hosts.empty() || (proxy && proxy->tls && !tls); }
  bool may_use_tls() const { return !tcp_server && (tls || takes_either_scheme()); }
  bool is_real() const { return proxy || tcp_server; }
  /// Its real server outlives the run, and keeps what is written to it.
  bool is_external() const { return is_real() && !is_started; }
  /// Where its real server is. The port is 0 if each run chooses one.
  const Address& server() const { return proxy ? proxy->address : tcp_server.value(); }
};

/// Within what a fault counts requests.
enum class Count { run, call, chain };

/// All that are set must hold.
struct Triggers {
  Count count = Count::run;
  std::optional<std::int64_t> first;
  std::vector<std::int64_t> nth;
  std::optional<std::int64_t> every;
  std::optional<double> probability;
  std::vector<std::int64_t> chains;  ///< which of the chains that the fault covers, from 1
  std::optional<Duration> from;
  std::optional<Duration> until;
  std::optional<std::int64_t> from_call;  ///< once that call has begun
  std::string when_sent;                  ///< bytes that lack this are not even counted
  std::optional<bool> reused;             ///< nor are requests on the other kind of connection
  std::optional<std::uint64_t> content;   ///< nor are those of a chain with another identity
};

struct FaultRule {
  std::string kind;
  std::string place;                   ///< "file:line", for messages
  std::vector<std::size_t> routes;     ///< those that it covers, ascending
  std::vector<std::size_t> upstreams;  ///< those that it covers whole, with the requests that match no route
  std::vector<std::string> calls;      ///< of a fault of calls: their names, or none for all
  Triggers triggers;
  std::optional<Duration> commit;  ///< how long after its arrival a request commits, if it does
  Duration delay{};                ///< it strikes that much later
  bool optional = false;
  bool is_aimed = false;  ///< by brownout, at a request that it has seen
  std::shared_ptr<const Fault> fault;
};

struct MockSpec {
  std::vector<UpstreamSpec> upstreams;
  std::vector<RouteSpec> routes;
  std::vector<std::string> allow_hosts;

  bool relays_bytes(std::size_t route) const {
    return upstreams[routes[route].upstream].tcp_server.has_value();
  }
  bool intercepts() const {
    return std::ranges::any_of(upstreams,
                               [](const UpstreamSpec& upstream) { return !upstream.hosts.empty(); });
  }
};

}  // namespace brownout
