#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "core/model/reference.hpp"
#include "harness/checks/evidence/batches.hpp"
#include "harness/checks/evidence/routes.hpp"
#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/checks/questions.hpp"
#include "harness/checks/result/server_state.hpp"

namespace brownout {

/// A number that the evidence only bounds. Doubt widens it.
struct Interval {
  int least = 0;
  int most = 0;

  static Interval exactly(int number) { return {number, number}; }
  bool is_surely_below(const Interval& other) const { return most < other.least; }
  bool may_be_below(const Interval& other) const { return least < other.most; }
};

/// The rules by which a call may do without an operation. excuses.cpp says what each means.
enum class Excuse {
  optional_route,
  undo,
  made_up_for,
  tolerable_reply,
  absent,
  fallback,
  other_way_worked,
  stand_in,
  housekeeping,
  left_to_observe,
  probe,
  heartbeat,
  unused_body,
  passed_on,
  unused_reply,
  had_otherwise,
  kept_by_server,
  cleanup,
};

/// One thing that the client set out to do: a chain, and the chains that corrected it.
struct Operation {
  const Exchange* request = nullptr;  ///< its first attempt, or the reference's if a refusal hid all of them
  std::vector<const Chain*> chains;
  std::vector<const Effect*> effects;  ///< what the server did
  bool answered = false;               ///< the client knows that it worked
  Interval done;                       ///< 1 if it got its answer, or the server carried it out
  Interval wanted{1, 1};               ///< only excuses lower it
  std::bitset<32> excuses;
  const Operation* stand_in = nullptr;  ///< what did its work, or may have. Also set if it was done as well
  bool stand_in_is_unsure = false;
  bool is_stand_in = false;

  bool met_only_refusals() const { return chains.empty(); }
  const Exchange& last() const { return met_only_refusals() ? *request : chains.back()->last(); }
  const RequestIdentity& identity() const { return request->detail.identity; }
  std::vector<int> ids() const { return met_only_refusals() ? std::vector<int>{} : chains.back()->ids(); }
  /// The server carried out one of its attempts.
  bool was_applied() const;
  /// Neither it nor any part of it was answered or carried out.
  bool never_got_through() const { return !answered && effects.empty() && done.most == 0; }
  /// Its last reply was broken in a way that a client need not notice.
  bool got_tolerable_reply() const;
  /// Its last reply had a good status, and only a client that reads the body could find it broken.
  bool has_only_broken_body() const;
  /// It was too large, and a part of it was sent in its place.
  bool was_split() const;

  bool excused_by(Excuse excuse) const { return excuses[static_cast<std::size_t>(excuse)]; }
  bool is_missing() const { return done.is_surely_below(wanted); }
  bool may_be_missing() const { return done.may_be_below(wanted); }
};

/// The operations of one call. Number 0 has the requests that belong to no call.
struct CallWork {
  const RunEvidence& run;
  const ServerState& server;
  const Call* call = nullptr;
  int number = 0;
  const Reference* reference = nullptr;
  /// That call in each run of the reference, if there is one.
  std::array<const RunEvidence*, 2> reference_runs{};
  bool reference_is_on_doubt = false;
  std::vector<Operation> operations;
  Batches batches;
  /// By content, the last attempts of its chains in the first run of the reference.
  std::unordered_map<std::uint64_t, std::vector<const Exchange*>> reference_attempts;
  Questions questions;  ///< whose answers could change an excuse

  bool ended_in(Outcome outcome) const { return call && call->outcome == outcome; }
  /// Null without a reference, and where that made no such request.
  const ReferenceCounts* counts_of(std::uint64_t identity) const {
    return reference ? reference->counts_of(number, identity) : nullptr;
  }
  /// How the last such request of the reference ended. Null likewise.
  const Exchange* in_reference(const Operation& operation) const;
  /// Whether the reference shows what this call does when it succeeds.
  bool is_comparable() const;
  /// Whether what `observe` printed after this run is compared with the reference's.
  bool compares_state() const;
  /// Whether an upstream turned connections away while it went on.
  bool met_refusal(std::string_view upstream) const;
};

/// Fills in the operations: what was done of each, and whether it was wanted.
void build_operations(CallWork& work, const Routes& routes, const Learnt& learnt);

/// Whether it is a read that was told that there is no such thing.
bool found_nothing(const Operation& operation);

}  // namespace brownout
