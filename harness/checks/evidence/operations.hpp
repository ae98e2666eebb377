#pragma once

#include <array>
#include <vector>

#include "core/model/reference.hpp"
#include "harness/checks/evidence/batches.hpp"
#include "harness/checks/evidence/routes.hpp"
#include "harness/checks/evidence/run_evidence.hpp"

namespace brownout {

/// What became of a thing that the client set out to do.
enum class Fate {
  done,      ///< it got its answer, or the server carried it out
  unread,    ///< its reply was broken in a way that this client need not notice
  absent,    ///< it read something that is not there, and this client takes that for an answer
  stood_in,  ///< another operation did its work
  needless,  ///< it is optional, an undo, an answer to another failure, a twin of one that was done, or sent
             ///< again in other batches
  unsure,    ///< a later request may have been its retry or its stand-in
  missing,
};

/// One thing that the client set out to do: a chain, and the chains that corrected it.
struct Operation {
  const Exchange* request = nullptr;  ///< its first attempt, or the reference's if a refusal hid all of them
  std::vector<const Chain*> chains;
  std::vector<const Effect*> effects;  ///< what the server did
  bool answered = false;               ///< the client knows that it worked
  Fate fate = Fate::missing;
  const Operation* stand_in = nullptr;  ///< what did its work, or may have. Also set if it was done as well
  bool is_stand_in = false;

  bool met_only_refusals() const { return chains.empty(); }
  const Exchange& last() const { return met_only_refusals() ? *request : chains.back()->last(); }
  const RequestIdentity& identity() const { return request->detail.identity; }
  std::vector<int> ids() const { return met_only_refusals() ? std::vector<int>{} : chains.back()->ids(); }
};

/// The operations of one call. Number 0 has the requests that belong to no call.
struct CallWork {
  const RunEvidence& run;
  const Call* call = nullptr;
  int number = 0;
  const Reference* reference = nullptr;
  /// That call in each run of the reference, if there is one.
  std::array<const RunEvidence*, 2> reference_runs{};
  bool reference_is_on_doubt = false;
  std::vector<Operation> operations;
  Batches batches;
  bool wants_derived_numbers = false;  ///< a fate depends on which numbers in the output come from replies

  bool ended_in(Outcome outcome) const { return call && call->outcome == outcome; }
  /// Null without a reference, and where that made no such request.
  const ReferenceCounts* counts_of(std::uint64_t identity) const {
    return reference ? reference->counts_of(number, identity) : nullptr;
  }
  /// Whether the reference shows what this call does when it succeeds.
  bool is_comparable() const;
  /// Whether what `observe` printed after this run is compared with the reference's.
  bool compares_state() const;
  /// Whether an upstream turned connections away while it went on.
  bool met_refusal(std::string_view upstream) const;
};

/// Fills in the operations, and their fates.
void build_operations(CallWork& work, const Routes& routes, const Learnt& learnt);

/// Whether it is a read that was told that there is no such thing.
bool found_nothing(const Operation& operation);

}  // namespace brownout
