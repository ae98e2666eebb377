#pragma once

#include <string_view>

// gRPC's standard service for health checks. A mock says that it is serving, unless its scenario differs.
namespace brownout::grpc_health {

inline constexpr std::string_view check = "/grpc.health.v1.Health/Check";
/// A channel with a `healthCheckConfig` calls it by itself, and sends nothing until it has an answer.
inline constexpr std::string_view watch = "/grpc.health.v1.Health/Watch";
inline constexpr std::string_view serving_json = R"({"status":"SERVING"})";
inline constexpr std::string_view serving_message = "\x08\x01";

}  // namespace brownout::grpc_health
