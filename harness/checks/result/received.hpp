#pragma once

#include <unordered_set>

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// How the replies that a call got differ from those of the reference, which decides what its result may be.
struct Received {
  /// All that the reference got, once.
  Received() = default;
  /// By what became of each operation.
  explicit Received(const CallWork& work);
  /// Only what optional routes bring may be missing, and any other difference is of interest.
  static Received all_that_is_required(const CallWork& work);

  /// For the files of a run, which all its calls share.
  void add(const Received& other);

  Reference::Digests excused;          ///< values that it rightly may not have
  Reference::Digests excused_sources;  ///< the requests that those come from
  Reference::Digests repeated;         ///< values that it got more often, and so may have written twice
  std::vector<std::string_view> cut_replies;
  /// A program may name what it asks for with each attempt.
  std::unordered_set<std::string_view> words_of_failed_requests;
  /// It rightly went on with other data than the reference: a stand-in's, a later one, or none.
  bool other_data = false;
  bool got_a_reply_twice = false;
  /// It had the reference's data, but not in the reference's way.
  bool totals_must_match = false;
  bool is_strict = false;

 private:
  void excuse(const Chain& in_reference);
};

}  // namespace brownout
