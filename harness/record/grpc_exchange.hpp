#pragma once

#include <string>

#include "harness/draft/traffic.hpp"
#include "mocks/grpc/grpc_api.hpp"

namespace brownout {

/// Turns the messages of a recorded call into the JSON that a route would see. Of a method that `api` lacks,
/// the reply stays as it came. Gives what had to be left out, if anything.
std::string decode_grpc(SeenExchange& exchange, const GrpcApi& api);

}  // namespace brownout
