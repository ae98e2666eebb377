#pragma once

#include <string>
#include <vector>

#include "core/model/exchange_detail.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/draft/draft.hpp"

namespace brownout {

/// Of a call of gRPC, whose request has been turned into JSON.
struct SeenGrpc {
  Intent intent = Intent::unclear;
  bool has_proto = false;
  bool has_request_id = false;
};

/// One request that a real server answered.
struct SeenExchange {
  std::string host;
  Request request;
  Reply reply;
  bool got_http2 = false;  ///< from the real server
  std::optional<SeenGrpc> grpc;
  bool server_closed_first = false;  ///< a WebSocket
  Duration length{};                 ///< until the last piece of its reply
};

/// Adds the upstreams and routes that would answer these requests as they were answered. No credential gets
/// into them: neither one of `secrets`, which learns more, nor one that the exchanges hold.
void add_traffic(Draft& draft, std::vector<SeenExchange> seen, Secrets& secrets);

}  // namespace brownout
