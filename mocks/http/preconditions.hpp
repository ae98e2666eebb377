#pragma once

#include <string_view>

#include "core/base/strings.hpp"

// If-Match and its kin, as RFC 9110 orders them. `current` has the ETag and the Last-Modified of the thing,
// and `prefix` is what S3 puts before the conditions on the source of a copy.
namespace brownout {

/// If-Match or If-Unmodified-Since is false: a 412.
bool has_changed_for(const Pairs& request, const Pairs& current, std::string_view prefix = "");
/// If-None-Match or If-Modified-Since is false: a 304 for a read, and otherwise a 412.
bool is_unchanged_for(const Pairs& request, const Pairs& current, std::string_view prefix = "");

}  // namespace brownout
