#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/expectations.hpp"
#include "core/model/history.hpp"

// What a test suite posts to the control URL. These throw BadInput.
namespace brownout {

/// The body of POST /run as TOML: it is that, or JSON with `faults` and `expect`. Nothing if it has neither.
std::optional<std::string> run_settings_in(std::string_view body);

/// The body of POST /call.
/// Without its times.
Call call_in(std::string_view body, const Expectations& expect);

}  // namespace brownout
