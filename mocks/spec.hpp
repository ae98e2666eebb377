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
#include "mocks/routing/route_pattern.hpp"

// The upstreams, routes and faults of a scenario, as its file describes them. Strings that go into a reply
// may hold {{placeholders}}.
namespace brownout {

class Api;
class Fault;

/// What a model says: text, or a call of a tool.
struct Turn {
  std::string text = "Hello world";
  std::string tool;
  std::string arguments = "{}";  ///< as it is sent, so it need not be JSON
};

struct EventSpec {
  std::string name;
  std::string data;
  bool json = false;
};

struct ReplySpec {
  Reply reply;
  std::optional<std::vector<EventSpec>> events;
  std::optional<Turn> turn;  ///< in place of a body, on a ready route of an `api`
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

struct RouteSpec {
  std::string name;  ///< "upstream.route"
  std::size_t upstream = 0;
  RoutePattern pattern;
  Match match;
  std::vector<ReplySpec> replies;  ///< at least one
  std::string endpoint;            ///< which ready route of its upstream's `api` this is
  bool effect = false;
  bool catch_all = false;  ///< of an upstream without routes: only POST and PATCH are effects
  std::string ref;
  std::string key;  ///< where its idempotency key is, if not in a usual place
  std::vector<std::string> ignore;
  Idempotency idempotency = Idempotency::none;
  std::optional<std::size_t> undoes;
  std::string target;
  bool tombstones = false;
  bool expires = false;
  std::optional<std::size_t> lists;
  std::optional<std::size_t> finds;
  bool optional = false;
  std::vector<std::size_t> fallback_for;

  bool commits_on(std::string_view method) const {
    return effect && (catch_all ? method == "POST" || method == "PATCH" : method != "HEAD");
  }
  /// With no route to say so, a protocol may still know that its POST only reads.
  bool commits(const Exchange& exchange) const {
    return commits_on(exchange.method) && !(catch_all && exchange.detail.request.only_reads);
  }
};

struct UpstreamSpec {
  std::string name;
  std::vector<std::string> variables;  ///< further ones that get its URL
  std::uint16_t port = 0;
  bool tls = false;
  std::optional<Origin> proxy;
  const Api* api = nullptr;
  std::vector<std::string> hosts;  ///< patterns of the names whose connections reach it

  std::optional<Address> tcp_server;  ///< it speaks no HTTP, and relays bytes to this
  bool optional = false;              ///< a call may succeed without that server

  bool may_use_tls() const { return !tcp_server && (tls || !hosts.empty()); }
  bool is_real() const { return proxy || tcp_server; }
};

/// Within what a fault counts requests.
enum class Count { run, call, chain };

/// One request of the reference, which is how an audit aims.
struct Aim {
  std::uint64_t content = 0;
  int passed = 0;  ///< so many with that content go by before the counting starts
};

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
  std::optional<Aim> aim;
};

struct FaultRule {
  std::string kind;
  std::string place;                   ///< "file:line", for messages
  std::vector<std::size_t> routes;     ///< those that it covers, ascending
  std::vector<std::size_t> upstreams;  ///< those that it covers whole, with the requests that match no route
  Triggers triggers;
  std::optional<Duration> commit;  ///< how long after its arrival a request commits, if it does
  bool optional = false;
  std::shared_ptr<const Fault> fault;
};

struct MockSpec {
  std::vector<UpstreamSpec> upstreams;
  std::vector<RouteSpec> routes;
  std::vector<FaultRule> faults;
  std::vector<std::string> allow_hosts;
  Duration added_latency{};  ///< of every answer, whether it is good or a fault

  bool relays_bytes(std::size_t route) const {
    return upstreams[routes[route].upstream].tcp_server.has_value();
  }
  /// Then the subject reaches only the upstreams, loopback and `allow_hosts`.
  bool intercepts() const {
    return std::ranges::any_of(upstreams,
                               [](const UpstreamSpec& upstream) { return !upstream.hosts.empty(); });
  }
};

}  // namespace brownout
