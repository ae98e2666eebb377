#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace brownout {

enum class DateSpelling { standard, rfc850, asctime };
std::string http_date(std::chrono::sys_seconds moment, DateSpelling spelling = DateSpelling::standard);
/// In any of the three spellings.
std::optional<std::chrono::sys_seconds> parse_http_date(const std::string& text);

}  // namespace brownout
