#pragma once

#include <string>
#include <vector>

#include "core/base/strings.hpp"
#include "core/model/describe.hpp"
#include "core/model/history.hpp"

// A run, indexed once for all the checks and for policy inference.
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
  bool hinted = false;  ///< it follows a hint
  /// Some stacks close a socket that timed out only after their wait, so the wait may lie in `before`.
  bool closed_late = false;
};

struct Chain {
  std::vector<const Exchange*> attempts;
  std::vector<Gap> gaps;
  int own_attempts = 0;      ///< the most in a row, without corrections and the HTTP stack's repeats
  bool answered = false;     ///< an attempt got a good reply
  bool ambiguous = false;    ///< equal requests were shared out between it and others by the kindest reading
  bool certain = true;       ///< it is not one of several equal requests from calls that cannot be told apart
  bool met_refusal = false;  ///< a refusal may have hidden some of its attempts

  const Exchange& first() const { return *attempts.front(); }
  const Exchange& last() const { return *attempts.back(); }
  /// When the last of its attempts was over.
  Duration end() const;
  std::vector<int> ids() const;
};

/// Whether the client left `attempt` at the moment when it sent `next`.
bool left_for_next(const Exchange& attempt, const Exchange& next, Duration allowance);

class RunEvidence {
 public:
  RunEvidence(const Run& observed, int run_number, Duration allowance);

  /// Null for call 0.
  const Call* call(int call_number) const;
  const Exchange& exchange(int id) const { return run.exchanges[id - 1]; }
  const Exchange& commit_of(const Effect& effect) const { return exchange(effect.exchange); }
  const Chain& chain_of(const Exchange& attempt) const { return chains[attempt.chain - 1]; }
  int number_of(const Effect& effect) const { return static_cast<int>(&effect - run.effects.data()) + 1; }
  /// The latest turn of a model in its call, or null.
  const Exchange* turn_before(const Exchange& later) const {
    return later.detail.after_turn == 0 ? nullptr : &exchange(later.detail.after_turn);
  }
  /// The turn whose tool has made this request. Null if none did.
  const ModelTurn* turn_that_asked(const Exchange& request) const;
  /// The first that met a fault, or null.
  const Exchange* first_struck() const;
  /// The calls that were going on at this moment, within a bound on their number.
  std::vector<const Call*> calls_at(Duration moment) const;
  /// The exchanges that were aimed at undoing it.
  const std::vector<const Exchange*>& undos_of(const Effect& effect) const;
  /// Whether the upstream turned connections away at any time in this stretch.
  bool met_refusal(std::string_view upstream, Duration from, Duration until) const;

  const Run& run;
  int number;
  bool all_succeeded;  ///< it has calls, and each claims success
  std::vector<Chain> chains;
  /// By call, from 0 for those that belong to none.
  std::vector<std::vector<const Chain*>> chains_in_call;
  std::vector<std::vector<const Effect*>> effects_in_call;

 private:
  std::vector<std::vector<const Exchange*>> undos_;
};

}  // namespace brownout
