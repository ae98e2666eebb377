#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mocks/apis/memory.hpp"
#include "mocks/http/delivery.hpp"
#include "mocks/http/server/carrier.hpp"
#include "mocks/spec.hpp"

namespace brownout {

class ModelRequest;
class ParsedRequest;

enum class NamedError { rate_limit, overloaded, quota, context_length };
inline constexpr std::array<std::string_view, 4> named_errors{"rate_limit", "overloaded", "quota",
                                                              "context_length"};
constexpr bool is_permanent(NamedError error) {
  return error == NamedError::quota || error == NamedError::context_length;
}

inline constexpr std::string_view dummy_key = "brownout-dummy-key";

/// A request on its way to its answer.
struct ApiRequest {
  const ParsedRequest& parsed;
  std::span<const RouteSpec* const> routes;  ///< all of its upstream's
  ApiMemory& memory;
  std::string id;  ///< new for each request
  int call = 0;
  bool commits = true;
  bool is_mock = true;                  ///< no real server stands behind it
  const ModelRequest* model = nullptr;  ///< if its route `converses`
  bool is_encrypted = false;
  std::chrono::system_clock::time_point calendar;
};

/// The dialect of a service, as far as its makers' SDKs depend on it. The hooks are in the order of a
/// request's way.
class Api {
 public:
  /// How the SDKs are pointed at the mock, and kept from a real key or gateway.
  struct Variables {
    Pairs set;
    std::vector<std::string_view> unset;  ///< a name that ends in * stands for all that begin so
  };
  /// The answer to a message that only keeps a protocol going. It meets no fault, and is no exchange.
  struct ControlMessage {
    Reply reply;
    int given_up = 0;  ///< an exchange that the client says it has left
    Continuation goes_on;
    bool stays_open = false;
  };

  /// A request is turned away before any fault.
  struct Refusal {
    Reply reply;
    std::string mistake;    ///< of the client. Empty if a fault has ended its session
    bool is_answer = true;  ///< the client has not lost a reply by it
  };

  virtual ~Api() = default;

  virtual std::string_view name() const = 0;
  /// Where its SDKs go by default, if that is one host.
  virtual std::string_view host() const { return ""; }
  virtual bool is_model() const { return false; }
  virtual bool has_tools() const { return false; }
  /// Whether it needs all of a body, however long.
  virtual bool stores_bodies() const { return false; }
  /// Each has its `endpoint` in place of a name, and their links are places in this list.
  virtual std::vector<RouteSpec> ready_routes() const { return {}; }
  virtual Variables variables(const std::string& /*url*/) const { return {}; }

  virtual void decode(ParsedRequest& /*parsed*/) const {}
  /// Takes over a request that only carries others, such as a batch. Null for any other.
  virtual std::unique_ptr<Carrier> unpack(const ApiRequest& /*request*/,
                                          const Carrier::Setup& /*setup*/) const {
    return nullptr;
  }
  virtual std::optional<ControlMessage> control_message(const ApiRequest& /*request*/) const {
    return std::nullopt;
  }
  /// For a request that fits no route's pattern. Null if it has none either.
  virtual const RouteSpec* route_for(const ApiRequest& /*request*/) const { return nullptr; }
  /// Is told of each exchange.
  virtual std::optional<Refusal> admit(const ApiRequest& /*request*/, int /*exchange*/) const {
    return std::nullopt;
  }
  virtual bool may_stream(const ParsedRequest& /*parsed*/) const { return false; }
  /// The good reply of a ready route.
  virtual Reply answer(const ApiRequest& /*request*/) const { return {}; }
  /// Puts a route's or the ledger's reply in the protocol's envelope.
  virtual void wrap(Reply& /*reply*/, const ApiRequest& /*request*/, bool /*as_stream*/) const {}
  /// The last word on whatever is sent, faults included.
  virtual void finish(Delivery& /*delivery*/, const ApiRequest& /*request*/) const {}
  /// Makes the bytes for the wire, where those are not what the history shows.
  virtual void encode(Delivery& /*delivery*/, const ApiRequest& /*request*/) const {}
  /// Goes on with a WebSocket that `answer` has accepted.
  virtual std::unique_ptr<Carrier> converse(const ApiRequest& /*request*/, const Carrier::Setup& /*setup*/,
                                            Delivery&& /*handshake*/) const {
    return nullptr;
  }
  /// The other way from `encode`, for the reply of a real server.
  virtual Reply decoded(Reply real, const ParsedRequest& /*parsed*/) const { return real; }

  virtual Reply error(int status, std::string_view message, const ParsedRequest& parsed) const = 0;
  virtual Reply named_error(NamedError error, const ParsedRequest& parsed) const;
  /// A 200 that holds an error, where the API has a form of its own for that.
  virtual std::optional<Reply> soft_error(const ParsedRequest& /*parsed*/) const { return std::nullopt; }
  /// False unless the API asks for a wait in its error's body.
  virtual bool put_hint(Reply& /*error*/, Duration /*wait*/) const { return false; }
  /// What a stream sends when it fails after so many events.
  virtual std::string error_event(std::string_view endpoint, std::size_t events_before) const;
};

const Api& openai_api();
const Api& anthropic_api();
const Api& gemini_api();
const Api& bedrock_api();
const Api& ollama_api();
const Api& aws_api();
const Api& mcp_api();
/// Only its errors, for routes with `idempotency = "stripe"`.
const Api& stripe_api();
/// Those that a scenario can name.
std::span<const Api* const> all_apis();
std::vector<std::string_view> api_names();

/// In which a request gets its errors, once it is routed. Null for plain ones.
const Api* dialect_of(const ParsedRequest& parsed);

/// An error reply in the API's dialect, or a plain one.
Reply usual_error(const Api* api, int status, std::string_view message, const ParsedRequest& parsed);

/// For the dialects: a route that `route_for` finds, and whose reply `answer` makes.
RouteSpec ready_route(std::string_view endpoint, std::string_view request);
const RouteSpec* route_named(const ApiRequest& request, std::string_view endpoint);

}  // namespace brownout
