#pragma once

#include <unordered_map>

#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/ledger/conditions.hpp"
#include "mocks/ledger/ledger.hpp"
#include "mocks/resources/resources.hpp"

namespace brownout {

/// What a route would answer if nothing went wrong, with the commit that goes with it.
class GoodReplies {
 public:
  GoodReplies(Recorder& recorder, Ledger& ledger)
      : recorder_(recorder), ledger_(ledger), resources_(recorder) {}

  /// The one of the route's `replies` whose turn it is.
  const ReplySpec& in_turn(const ApiRequest& request);
  /// Is told of each request that has a route, whether or not it is then carried out.
  void note_attempt(const ParsedRequest& parsed) { resources_.note_attempt(parsed); }
  /// Moves the turn on after a good attempt.
  void finished(const Exchange& exchange);

  /// The turns begin again, and what expires has expired.
  void begin_rerun();

  /// `rule` may be null. `is_mock` is false if a real server decides what is committed.
  Delivery deliver(const ApiRequest& request, const FaultContext& context, Exchange& exchange,
                   const FaultRule* rule, bool is_mock);

 private:
  Ledger::Decision decide(const ParsedRequest& parsed, const Exchange& exchange, const Api* api) const;
  Reply commit_batch(const ApiRequest& request, Exchange& exchange, const FaultRule* rule,
                     std::optional<Duration> commit);
  void carry_out(const ApiRequest& request, Exchange& exchange, Reply& reply, std::optional<Duration> commit);

  Recorder& recorder_;
  Ledger& ledger_;
  Conditions conditions_;
  Resources resources_;
  std::unordered_map<std::uint64_t, std::size_t> turns_;  ///< by route and call, where a route has `replies`
};

}  // namespace brownout
