#include "mocks/grpc/status.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/percent.hpp"
#include "mocks/faults/settings.hpp"

namespace brownout {
namespace {

/// The first with a code or a status is the one that it maps to.
constexpr auto codes_and_statuses =
    std::to_array<std::pair<GrpcCode, int>>({{GrpcCode::ok, 200},
                                             {GrpcCode::invalid_argument, 400},
                                             {GrpcCode::unauthenticated, 401},
                                             {GrpcCode::permission_denied, 403},
                                             {GrpcCode::not_found, 404},
                                             {GrpcCode::aborted, 409},
                                             {GrpcCode::failed_precondition, 412},
                                             {GrpcCode::out_of_range, 416},
                                             {GrpcCode::cancelled, 499},
                                             {GrpcCode::resource_exhausted, 429},
                                             {GrpcCode::internal, 500},
                                             {GrpcCode::unimplemented, 501},
                                             {GrpcCode::unavailable, 503},
                                             {GrpcCode::deadline_exceeded, 504},
                                             {GrpcCode::already_exists, 409},
                                             {GrpcCode::data_loss, 500},
                                             {GrpcCode::unknown, 500},
                                             {GrpcCode::deadline_exceeded, 408},
                                             {GrpcCode::not_found, 410},
                                             {GrpcCode::unavailable, 421},
                                             {GrpcCode::unavailable, 425},
                                             {GrpcCode::unavailable, 502}});

}  // namespace

GrpcCode grpc_code_for(int http_status) {
  const auto* found = std::ranges::find(codes_and_statuses, http_status, &std::pair<GrpcCode, int>::second);
  if (found != codes_and_statuses.end()) return found->first;
  return http_status / 100 == 2   ? GrpcCode::ok
         : http_status / 100 == 4 ? GrpcCode::invalid_argument
                                  : GrpcCode::unknown;
}

int http_status_for(GrpcCode code) {
  return std::ranges::find(codes_and_statuses, code, &std::pair<GrpcCode, int>::first)->second;
}

bool is_permanent(GrpcCode code) {
  constexpr std::array permanent{
      GrpcCode::invalid_argument,    GrpcCode::not_found,     GrpcCode::already_exists,
      GrpcCode::permission_denied,   GrpcCode::unimplemented, GrpcCode::data_loss,
      GrpcCode::failed_precondition, GrpcCode::out_of_range,  GrpcCode::unauthenticated};
  return std::ranges::count(permanent, code) > 0;
}

std::optional<GrpcCode> grpc_code_of(const Reply& reply) {
  auto text = find_header(reply.headers, grpc_status_header);
  if (!text) text = find_header(reply.trailers, grpc_status_header);
  if (!text) return std::nullopt;
  std::size_t number = grpc_code_names.size();
  std::from_chars(text->begin(), text->end(), number);
  return number < grpc_code_names.size() ? static_cast<GrpcCode>(number) : GrpcCode::unknown;
}

Pairs grpc_status_fields(GrpcCode code, std::string_view message) {
  constexpr std::size_t longest = 1000;
  Pairs fields{{std::string(grpc_status_header), std::to_string(static_cast<int>(code))}};
  if (message.empty()) return fields;
  std::string special = "%";
  for (const unsigned char byte : message.substr(0, longest)) {
    if (byte < ' ' || byte > '~') special += static_cast<char>(byte);
  }
  fields.emplace_back("grpc-message", percent_encoded(message.substr(0, longest), special));
  return fields;
}

Reply grpc_error(GrpcCode code, std::string_view message) {
  return {.status = http_status_for(code), .headers = grpc_status_fields(code, message)};
}

std::optional<GrpcCode> read_grpc_code(Settings& settings) {
  if (is_digits(settings.text("code").value_or("")))
    return static_cast<GrpcCode>(settings.integer("code", 1, grpc_code_names.size() - 1).value_or(1));
  const auto error = settings.choice("code", std::span(grpc_code_names).subspan(1));
  return error ? std::optional(static_cast<GrpcCode>(*error + 1)) : std::nullopt;
}

std::optional<Duration> parse_grpc_timeout(std::string_view text) {
  constexpr std::string_view units = "HMSmun";
  constexpr std::array<double, 6> seconds{3600, 60, 1, 1e-3, 1e-6, 1e-9};
  const auto unit = text.empty() ? std::string_view::npos : units.find(text.back());
  std::uint64_t count = 0;
  if (unit == std::string_view::npos || text.size() == 1 ||
      std::from_chars(text.begin(), text.end(), count).ptr != text.end() - 1)
    return std::nullopt;
  return from_seconds(static_cast<double>(count) * seconds.at(unit));
}

}  // namespace brownout
