#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// How the replies that a call got differ from those of the reference, which decides what its result may be.
struct Received {
  explicit Received(const CallWork& work);

  Reference::Digests excused;   ///< values that it rightly may not print
  Reference::Digests repeated;  ///< values that it got more often, and so may have printed twice
  /// It rightly went on with other data than the reference: a stand-in's, a later one, or none.
  bool other_data = false;
  bool got_a_reply_twice = false;
};

}  // namespace brownout
