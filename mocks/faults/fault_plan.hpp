#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/model/history.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// What a draw of chance goes by. Requests that race each other arrive in another order each time.
struct Draws {
  bool by_call = false;  ///< each call has draws of its own
  const Reference* by_request =
      nullptr;  ///< so has each request, less the fields that vary in this reference
};

/// Decides, through one run, which fault meets each request and each connection.
class FaultPlan {
 public:
  FaultPlan(const MockSpec& spec, std::span<const FaultRule> rules, std::uint64_t seed, Draws draws = {});

  /// The subject starts. That is the origin of `from` and `until` if any fault acts on connections.
  void start(Duration now);

  void begin_call() { ++calls_begun_; }

  /// Faults of each kind strike beside those of the others. An upload is slowed before its request is whole.
  enum class Layer { reply, slow_download, slow_upload };
  bool has(Layer layer) const { return layers_.at(static_cast<std::size_t>(layer)); }
  /// Counts the request for every fault of the layer that covers it, and gives the first that fires.
  const FaultRule* choose(std::size_t upstream, const RouteSpec* route, const Exchange& exchange,
                          const FaultContext& context, Layer layer = Layer::reply);
  /// The same for a request that is about to go to a service. Its fault has yet to be marked as fired.
  const FaultRule* choose_for_call(const std::string& name, int call, Duration now);
  FaultMemory& memory_of(const FaultRule& rule) { return state_of(rule).memory; }

  /// The fault that meets those who connect to an upstream at this moment, if any.
  const FaultRule* connect_rule(std::size_t upstream, Duration now) const;
  /// When that next changes.
  std::optional<Duration> next_connect_change(Duration now) const;
  void mark_fired(const FaultRule& rule) { state_of(rule).fired = true; }

  std::vector<FaultWindow> windows(Duration end) const;
  /// For each fault of the file. Without calls, as under `serve`, the whole run counts as one.
  std::vector<bool> fired(const std::vector<Call>& calls, Duration end) const;

 private:
  struct State {
    Random chance;
    FaultMemory memory;
    std::uint64_t seed = 0;
    Layer layer = Layer::reply;
    std::unordered_map<std::uint64_t, std::uint64_t> drawn;  ///< by what a draw goes by
    std::int64_t in_run = 0;

    std::unordered_map<int, std::int64_t> counts;         ///< by call or by chain
    std::unordered_map<int, std::int64_t> chain_numbers;  ///< in the order in which the fault met them
    std::unordered_set<int> had_its_text;                 ///< the exchanges in which `when_sent` was found
    bool fired = false;
  };

  State& state_of(const FaultRule& rule) { return states_[&rule - rules_.data()]; }
  void reseed(State& state, const Exchange& exchange) const;
  static bool is_its_turn(const FaultRule& rule, const FaultContext& context);
  bool is_counted(const FaultRule& rule, const Exchange& exchange, const FaultContext& context);
  bool counts_and_holds(const FaultRule& rule, const Exchange& exchange);
  std::pair<Duration, Duration> window_of(const FaultRule& rule) const;

  const MockSpec& spec_;
  std::span<const FaultRule> rules_;
  Draws draws_;
  std::array<bool, 3> layers_{};
  std::vector<State> states_;
  std::vector<std::vector<const FaultRule*>> by_route_;
  std::vector<std::vector<const FaultRule*>> by_upstream_;
  std::vector<const FaultRule*> connect_rules_;
  std::vector<const FaultRule*> call_rules_;
  std::optional<Duration> origin_;
  std::int64_t calls_begun_ = 0;
};

}  // namespace brownout
