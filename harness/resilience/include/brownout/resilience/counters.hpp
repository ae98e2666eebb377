#pragma once

#include <atomic>
#include <cstdint>

namespace brownout::resilience {

/// What has happened under a policy. Any thread may read them.
struct Counters {
  using Count = std::atomic<std::uint64_t>;

  // Each call that has ended is in one of these four.
  Count succeeded{0};
  Count failed{0};
  Count refused{0};
  Count cancelled{0};

  Count attempts{0};  ///< with the retries and the hedges
  Count retries{0};
  Count hedges{0};
  Count timeouts{0};  ///< attempts that a timeout or a deadline ended
  Count breaker_openings{0};
};

}  // namespace brownout::resilience
