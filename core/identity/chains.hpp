#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/identity/identity.hpp"

namespace brownout {

/// Answers "is this a retry?" for each exchange of a run in turn, at a bounded cost for each.
class Chains {
 public:
  /// How to read a request that the reference makes several times, and that may be a retry or the next of
  /// them.
  enum class Reading {
    prefer_retry,        ///< as a retry; for faults that count by chain
    prefer_new_request,  ///< as the next, for as long as the reference allows one; for the checks
  };

  /// The run's exchanges may grow. The reference may be null.
  Chains(const Run& run, const Reference* reference, Reading reading)
      : run_(run), reference_(reference), reading_(reading) {}

  /// Fills in the `request`, `chain`, `payload_digest` and the marks of a retry. All before it must be
  /// linked.
  void link(Exchange& exchange);

 private:
  struct Chain {
    int first = 0;
    int last = 0;
    int whole = 0;             ///< its last attempt that had its body
    std::vector<int> pending;  ///< attempts that may still turn out to be answered
    bool answered = false;
    bool kept_key = false;     ///< its last two attempts had one key
    bool passed_over = false;  ///< a request that could have continued it was read as another's
  };
  /// The requests of one call that have the same content.
  struct Alike {
    int request = 0;
    int started = 0;
    Duration latest_start{};
    std::vector<int> unanswered;  ///< chains
  };
  struct Link {
    int chain = 0;
    Relation relation = Relation::different;
  };

  void note_turn_before(Exchange& exchange) const;
  Link find_link(Exchange& exchange, Alike& alike, const std::vector<std::uint64_t>& names);
  Link by_redirect(const Exchange& exchange);
  Link by_name(const Exchange& exchange, const std::vector<std::uint64_t>& names);
  Link by_content(Exchange& exchange, Alike& alike);
  Link by_likeness(const Exchange& exchange);
  bool is_next_of_several(const Exchange& exchange, const Alike& alike, bool has_rival) const;
  bool could_retry(int chain, const Exchange& exchange);
  bool is_answered(int chain, const Exchange& later);
  void start_chain(Exchange& exchange, Alike& alike, Link link);
  void continue_chain(Exchange& exchange, Link link);
  bool was_corrected(const Exchange& before, const Exchange& exchange) const;
  const Exchange& at(int id) const { return run_.exchanges[id - 1]; }
  const Exchange& last_of(int chain) const { return at(chains_[chain - 1].last); }

  const Run& run_;
  const Reference* reference_;
  Reading reading_;
  int requests_ = 0;
  std::vector<Chain> chains_;
  std::unordered_map<std::uint64_t, Alike> by_content_;
  std::unordered_map<std::uint64_t, int> chain_by_name_;
  std::unordered_map<std::uint64_t, std::vector<int>> unanswered_by_upstream_;
  std::unordered_map<int, int> latest_in_call_;
};

/// Works a finished run's chains out again, now that the reference is known.
void relink(Run& run, const Reference& reference);

}  // namespace brownout
