#pragma once

#include <string>
#include <vector>

#include "core/secrets/secrets.hpp"
#include "harness/draft/draft.hpp"

namespace brownout {

/// One request that a real server answered.
struct SeenExchange {
  std::string host;
  Request request;
  Reply reply;
};

/// Adds the upstreams and routes that would answer these requests as they were answered. No credential gets
/// into them: neither one of `secrets`, which learns more, nor one that the exchanges hold.
void add_traffic(Draft& draft, std::vector<SeenExchange> seen, Secrets& secrets);

}  // namespace brownout
