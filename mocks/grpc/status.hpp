#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

// The status of a gRPC call. Until it is encoded, an error also has the HTTP status that means the same, so
// that the ledger and the checks need know no other.
namespace brownout {

class Settings;

/// Each at the place of its number.
inline constexpr auto grpc_code_names = std::to_array<std::string_view>(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
     "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

enum class GrpcCode : std::uint8_t {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated
};

constexpr std::string_view name_of(GrpcCode code) {
  return grpc_code_names.at(static_cast<std::size_t>(code));
}

inline constexpr std::string_view grpc_status_header = "grpc-status";
inline constexpr std::string_view grpc_pushback_header = "grpc-retry-pushback-ms";

/// As Google's APIs pair them.
GrpcCode grpc_code_for(int http_status);
int http_status_for(GrpcCode code);
/// The same call would get it again.
bool is_permanent(GrpcCode code);

/// From its headers, or else from its trailers.
std::optional<GrpcCode> grpc_code_of(const Reply& reply);
Pairs grpc_status_fields(GrpcCode code, std::string_view message);
/// One that is all in its headers.
Reply grpc_error(GrpcCode code, std::string_view message);

/// The key `code`: a name or a number, of an error.
std::optional<GrpcCode> read_grpc_code(Settings& settings);

/// The value of a `grpc-timeout` header.
std::optional<Duration> parse_grpc_timeout(std::string_view text);

}  // namespace brownout
