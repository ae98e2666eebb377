#pragma once

#include <chrono>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/placeholders.hpp"
#include "core/base/random.hpp"
#include "core/model/history.hpp"
#include "mocks/faults/settings.hpp"
#include "mocks/http/delivery.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

class Api;
class ModelRequest;
class ParsedRequest;
struct ApiMemory;
struct RouteSpec;
struct UpstreamSpec;

/// What one fault of a file keeps during one run.
struct FaultMemory {
  Random random;
  std::vector<Duration> moments;
  std::set<int> calls;
};

/// A request that a fault's triggers have picked.
struct FaultContext {
  Duration now{};
  std::chrono::system_clock::time_point calendar;
  const Api* api = nullptr;
  std::string_view endpoint;
  bool streams = false;  ///< its good reply is, or may be, an event stream
  bool has_body = true;  ///< its good reply has a body; known only when the fault is applied
  const ParsedRequest* request = nullptr;
  Protocol protocol = Protocol::plain;
  Lookup lookup;        ///< for placeholders
  bool commits = true;  ///< it is carried out at once; known only when the fault is applied
  ApiMemory* api_memory = nullptr;
  int call = 0;
  const ModelRequest* model = nullptr;  ///< if it asks a model for its next turn
  ModelTurn* turn = nullptr;            ///< what the history keeps of that
  Duration delay{};                     ///< how much later the fault strikes; known only when it is applied
  std::string_view sent;   ///< on a tcp:// upstream: the bytes that have just come, with some of those before
  bool continues = false;  ///< those bytes are not the first of their exchange
  const SentBytes* statement = nullptr;  ///< what they ask for
  /// A poll is offered to the faults twice: as it is sent, and if it finds something, with its answer.
  enum class Poll { none, pop, chatter } poll = Poll::none;
  bool has_answer = false;
};

/// What a fault does to a call of a service.
struct CallFault {
  enum class Kind { duplicate, reorder, hang_up } kind = Kind::duplicate;
  bool is_concurrent = false;
};

/// How much of the good reply a fault must see before it is applied.
enum class Needs { nothing, head, body };

/// Bytes a second in each direction; 0 is no limit.
struct Link {
  double up = 0;
  double down = 0;

  bool is_slow() const { return up > 0 || down > 0; }
};

class Fault {
 public:
  virtual ~Fault() = default;

  /// Unless the fault needs nothing, `delivery` holds the good reply.
  virtual void apply(Delivery& delivery, const FaultContext& context, FaultMemory& memory) const = 0;

  virtual Symptom symptom() const = 0;

  /// A fault that needs the good reply commits by default.
  virtual Needs needs() const { return Needs::nothing; }
  /// What it cannot strike is not counted by its triggers.
  virtual bool can_strike(const FaultContext& /*context*/) const { return true; }
  /// Whether it strikes again whatever its triggers say.
  virtual bool goes_on(const FaultContext& /*context*/, const FaultMemory& /*memory*/) const { return false; }
  /// A last condition, after the triggers.
  virtual bool fires(const FaultContext& /*context*/, FaultMemory& /*memory*/) const { return true; }
  /// Anything but `none` makes it a fault of a whole upstream, which clients meet as they connect.
  virtual ConnectFault connect_fault() const { return ConnectFault::none; }
  /// A fault that slows the link strikes beside any other.
  virtual Link link() const { return {}; }
  /// Whether `delay` is its own key, and does not say when it strikes.
  virtual bool has_own_delay() const { return false; }
  /// Of a batch of so many, whether the item at this place is turned away.
  virtual bool fails_item(std::size_t /*place*/, std::size_t /*count*/) const { return false; }
  /// Whether the good reply is that to the request without its Range.
  virtual bool ignores_range() const { return false; }
  /// Whether it wants a reply as events where the protocol leaves the choice.
  virtual bool needs_stream() const { return false; }
  /// What it lacks on this route, in words; empty if nothing.
  virtual std::string_view lacks(const RouteSpec& /*route*/, const UpstreamSpec& /*upstream*/) const {
    return "";
  }
  /// Whether it needs no HTTP, and so can strike the bytes of a tcp:// upstream.
  virtual bool works_on_bytes() const { return false; }
  /// Whether it can strike nothing else.
  virtual bool needs_bytes() const { return false; }
  /// Set if it strikes the calls of a service, and no upstream.
  virtual std::optional<CallFault> on_call() const { return std::nullopt; }
  /// Whether it is meant for replies that are JSON.
  virtual bool needs_json() const { return false; }
  /// Whether it only makes sense on an upstream with an `api`.
  virtual bool needs_api() const { return false; }
};

using FaultPointer = std::shared_ptr<const Fault>;

struct FaultKind {
  std::string_view name;
  /// Reads and checks the kind's own keys.
  FaultPointer (*make)(Settings&);
};

std::span<const FaultKind> fault_kinds();

}  // namespace brownout
