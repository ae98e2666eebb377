#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <brownout/resilience/clock.hpp>
#include <brownout/resilience/events.hpp>

namespace brownout::resilience {

/// Draws a number in [0, 1).
using Random = std::function<double()>;

/// The same numbers on every platform. Copies share one stream, and any thread may draw.
Random seeded_random(std::uint64_t seed);

namespace detail {

class Nest;
class SharedByAttempts;

/// The attempt that a call is nested in, if any.
struct Enclosure {
  std::shared_ptr<Nest> nest = {};
  int attempt = 0;
};

/// What a call learns from the calls that it is nested in.
struct Inherited {
  Moment policy_deadline = never;  ///< an outer policy's limit: unlike a caller's, missing it is a failure
  bool undoing = false;            ///< nothing on this side may refuse the call
  bool key_honoured = false;       ///< the caller has said so, with `keyed_write`
  bool key_is_fresh = false;       ///< it was drawn for this call, so a repeat of the call would have another
  Enclosure enclosure = {};
};

}  // namespace detail

/// What belongs to one call rather than to its policy.
struct Context {
  Clock* clock = nullptr;  ///< real time if null; it must outlive the call
  Random random;           ///< seeded by the system if empty
  Sink sink;
  std::stop_token stop;  ///< cancels the call, also in the middle of a wait
  Moment deadline = never;
  std::string key;     ///< the idempotency key of a write; a fresh one is drawn if it is empty
  std::string inputs;  ///< copied into events, so leave secrets out
  Labels labels;       ///< the `context` of events
  detail::Inherited inherited = {};
};

inline Clock& clock_of(const Context& context) { return context.clock ? *context.clock : real_clock(); }

/// A fresh idempotency key: 32 hex digits. Keys from a seeded source repeat when the seed does.
std::string new_key(const Random& random = {});

/// What a callable may ask about the attempt that it is. Valid until the callable ends.
class Attempt {
 public:
  Attempt(const Context& call, int number, Moment deadline, std::stop_token stop,
          detail::SharedByAttempts* shared = nullptr)
      : call_(&call), number_(number), deadline_(deadline), stop_(std::move(stop)), shared_(shared) {}

  /// From 1.
  int number() const { return number_; }
  /// The same for every attempt of the call.
  const std::string& key() const;
  /// Requested when the attempt times out or loses to a hedge, or the call is cancelled.
  const std::stop_token& stop() const { return stop_; }
  /// Until the timeout or the deadline, whichever comes first; nothing if there is neither.
  std::optional<Duration> time_left() const;
  /// Blocks on the call's clock. False if a stop cut it short.
  [[nodiscard]] bool sleep(Duration duration) const;
  /// For a call nested in this attempt: the context, with this attempt's key, stop and deadline. Through it
  /// this call learns of the nested one's writes.
  Context context() const;

 private:
  const Context* call_;
  int number_;
  Moment deadline_;
  std::stop_token stop_;
  detail::SharedByAttempts* shared_;
};

}  // namespace brownout::resilience
