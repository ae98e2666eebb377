#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The binary event streams of AWS.
namespace brownout {

inline constexpr std::string_view aws_events_type = "application/vnd.amazon.eventstream";
/// A message begins with its whole size.
inline constexpr std::size_t aws_event_size_bytes = 4;
std::uint64_t declared_event_size(std::string_view message);

/// A name that ends in "Exception" makes it one.
std::string aws_event(std::string_view name, std::string_view json);
/// The payload of each whole message, on a line.
std::string aws_event_lines(std::string_view messages);

}  // namespace brownout
