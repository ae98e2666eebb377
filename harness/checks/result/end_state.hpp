#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

class Comparison;

/// How a call that claims success has ended, against the reference: what it printed, the files, the requests
/// that it made, and what `observe` printed. It depends on no excuse.
class EndState {
 public:
  /// The work must be comparable. `questions` gets those whose answers would show more.
  EndState(const CallWork& work, Questions& questions);

  /// As far as it is seen.
  bool is_as_in_reference() const { return is_as_in_reference_; }
  /// Nothing that the program is known to write lies out of sight.
  bool is_all_seen() const { return is_all_seen_; }
  bool is_in_files() const { return is_in_files_; }
  /// By their content, the requests whose data is in it.
  const Reference::Digests& sources() const { return sources_; }
  /// Whether it holds data of a request other than this, which got through.
  bool has_data_beside(const Operation& operation) const;

 private:
  void find_sources();
  bool has_same_output(const Comparison& comparison) const;
  bool has_same_files(const Comparison& comparison) const;
  bool made_reference_requests() const;

  const CallWork& work_;
  Questions& questions_;
  Reference::Digests sources_;
  Reference::Digests answered_;
  Reference::Digests answered_sources_;
  bool prints_numbers_ = false;
  bool is_in_files_ = false;
  bool is_all_seen_ = false;
  bool is_as_in_reference_ = false;
};

}  // namespace brownout
