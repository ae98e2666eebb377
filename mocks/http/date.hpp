#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace brownout {

enum class DateSpelling { standard, rfc850, asctime };
std::string http_date(std::chrono::sys_seconds moment, DateSpelling spelling = DateSpelling::standard);
/// The same, remembered for a second. Valid until the next call in this thread.
std::string_view date_header(std::chrono::system_clock::time_point calendar);
/// In any of the three spellings.
std::optional<std::chrono::sys_seconds> parse_http_date(const std::string& text);

}  // namespace brownout
