#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/model/reference.hpp"

namespace brownout {

/// What the real servers of a run hold at its end, against the reference: the files of those that were
/// started, and what `observe` printed.
class ServerState {
 public:
  /// The reference may be null.
  ServerState(const Run& run, const Reference* reference);

  /// Their files are the reference's, but for leftovers.
  bool is_complete() const { return is_readable_ && !lacks_something_ && excess_.empty(); }
  /// They have files of kinds that the reference does not leave.
  bool has_leftovers() const { return has_leftovers_; }
  /// Whether it shows that such writes came to what they do in the reference, however many there were.
  bool vouches_for(const Exchange& write) const;
  /// Whether it shows that this repeat of a write added nothing.
  bool absorbed(const Exchange& repeat) const;
  /// If such writes go to a file that cannot be compared, which one and why. Otherwise empty.
  std::string_view hides(const Exchange& write) const;
  /// What they hold beyond the reference, in words; empty if nothing is seen.
  const std::string& excess() const { return excess_; }

 private:
  void look_at_files(const Run& run, const std::set<std::string>& patterns);

  const Reference* reference_;
  bool is_readable_ = false;
  bool lacks_something_ = false;
  bool has_surplus_ = false;
  bool has_leftovers_ = false;
  bool observes_the_same_ = false;
  std::string excess_;
  std::string unreadable_;
  std::set<int> left_open_;  ///< the requests of which an attempt began something that was never finished
  std::set<Duration> first_writes_;  ///< of the files that they keep
};

}  // namespace brownout
