#pragma once

#include <chrono>
#include <string_view>

// What fields usually mean. The scenario, the protocol and the reference all go before this.
namespace brownout {

/// Whether a header or a field of this name holds an idempotency key.
bool is_key_name(std::string_view name);
/// Whether clients usually make a field of this name anew for each attempt.
bool is_stamp_name(std::string_view name);
/// Whether the value is a time within two days of `now`: ISO 8601, or a count since 1970.
bool is_current_time(std::string_view value, std::chrono::system_clock::time_point now);
/// Whether a client changes this header when it is told that its request is not acceptable.
bool is_condition_header(std::string_view name);

}  // namespace brownout
