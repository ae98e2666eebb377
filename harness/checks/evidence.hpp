#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/base/strings.hpp"
#include "core/model/describe.hpp"
#include "core/model/expectations.hpp"
#include "core/model/history.hpp"

// A history, indexed once for all the checks and for policy inference.
namespace brownout {

/// The wait between two attempts.
struct Gap {
  const Exchange* before = nullptr;
  const Exchange* after = nullptr;
  Duration length{};
  /// Its place in the client's schedule, from 0. Earlier hints, hedges and repeats by the HTTP stack may or
  /// may not have advanced that, so it is a range.
  int earliest_place = 0;
  int latest_place = 0;
  bool hinted = false;  ///< it follows a Retry-After
};

struct Chain {
  std::vector<const Exchange*> attempts;
  std::vector<Gap> gaps;
  int own_attempts = 0;   ///< the most in a row, without corrections and the HTTP stack's repeats
  bool answered = false;  ///< an attempt got a good reply
  bool certain = true;    ///< it is known that these attempts, and no others, are one chain
  bool obscured = false;  ///< a refusal may have hidden some of its attempts

  const Exchange& first() const { return *attempts.front(); }
  const Exchange& last() const { return *attempts.back(); }
  /// When the last of its attempts was over.
  Duration end() const;
  std::vector<int> ids() const;
};

class RunEvidence {
 public:
  RunEvidence(const Run& observed, int run_number, Duration allowance);

  /// Null for call 0.
  const Call* call(int call_number) const;
  const Exchange& exchange(int id) const { return run.exchanges[id - 1]; }
  const Exchange& commit_of(const Effect& effect) const { return exchange(effect.exchange); }
  const Chain& chain_of(const Exchange& attempt) const { return chains[attempt.chain - 1]; }
  /// The exchanges that were aimed at undoing it.
  const std::vector<const Exchange*>& undos_of(const Effect& effect) const;
  /// Whether the upstream turned connections away at any time in this stretch.
  bool unreachable(std::string_view upstream, Duration from, Duration until) const;

  const Run& run;
  int number;
  std::vector<Chain> chains;
  /// By call, from 0 for those that belong to none.
  std::vector<std::vector<const Chain*>> chains_in_call;
  std::vector<std::vector<const Effect*>> effects_in_call;

 private:
  std::vector<std::vector<const Exchange*>> undos_;
};

class Evidence {
 public:
  Evidence(const History& observed, const Expectations& expected);

  /// Plain facts for a request that matched no route.
  const RouteFacts& route(const std::string& name) const;
  /// The routes that can undo this one's effects.
  std::span<const std::string> undone_through(const std::string& name) const;
  /// Whether `stand_in` is a fallback for `name`, directly or through others.
  bool stands_in_for(const std::string& stand_in, const std::string& name) const;
  bool has_fallback(const std::string& name) const { return stand_ins_.contains(name); }
  /// The chains of the same call on routes that stand in for this one's.
  std::vector<const Chain*> fallbacks_of(const RunEvidence& run, const Exchange& exchange) const;
  /// Whether a refusal may have hidden an undo of this effect.
  bool undo_obscured(const RunEvidence& run, const Effect& effect) const;

  const History& history;
  const Expectations& expect;
  Duration allowance;
  std::vector<RunEvidence> runs;

 private:
  std::map<std::string, const RouteFacts*> routes_;
  std::map<std::string, std::vector<std::string>> undos_;
  std::map<std::string, std::vector<std::string>> stand_ins_;
};

inline constexpr std::string_view calls_are_mixed =
    "concurrent calls share one port, so their requests cannot be told apart. Give the route a `ref` that "
    "holds "
    "the call's {{unique}}";
inline constexpr std::string_view attempts_are_hidden = "attempts that could not connect are not seen";

}  // namespace brownout
