#include <netdb.h>

#include <algorithm>

#include <brownout/resilience/error.hpp>

// Asio's and Beast's codes are known by the names of their categories, so that the core needs no Boost. The
// tests hold these numbers to the real ones.
namespace brownout::resilience {
namespace {

bool code_is(const std::error_code& code, std::string_view category, std::initializer_list<int> values) {
  return code.category().name() == category && std::ranges::find(values, code.value()) != values.end();
}

bool is_timeout(const std::error_code& code) {
  return code == std::errc::timed_out || code_is(code, "boost.beast", {1});
}

bool never_connected(const std::error_code& code) {
  return code == std::errc::connection_refused || code_is(code, "asio.netdb", {TRY_AGAIN});
}

bool lost_connection(const std::error_code& code) {
  using enum std::errc;
  for (const std::errc condition :
       {connection_reset, connection_aborted, broken_pipe, not_connected, network_down, network_reset,
        network_unreachable, host_unreachable, resource_unavailable_try_again}) {
    if (code == condition) return true;
  }
  constexpr int eof = 2;
  constexpr int stream_truncated = 1;
  constexpr int end_of_stream = 1;
  constexpr int partial_message = 2;
  return code_is(code, "asio.misc", {eof}) || code_is(code, "asio.ssl.stream", {stream_truncated}) ||
         code_is(code, "beast.http", {end_of_stream, partial_message});
}

bool is_malformed_http(const std::error_code& code) {
  constexpr int bad_line_ending = 11;
  constexpr int bad_obs_fold = 23;
  return code.category().name() == std::string_view("beast.http") && code.value() >= bad_line_ending &&
         code.value() <= bad_obs_fold;
}

}  // namespace

Error Error::from_code(const std::error_code& code, std::string message) {
  if (is_timeout(code)) return transient("timeout", std::move(message));
  if (never_connected(code)) return not_applied("connection", std::move(message));
  if (lost_connection(code)) return transient("connection", std::move(message));
  if (is_malformed_http(code)) return invalid_reply(std::move(message));
  return {.type = code == std::errc::operation_canceled ? "aborted" : "exception",
          .message = std::move(message)};
}

}  // namespace brownout::resilience
