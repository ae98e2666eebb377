#pragma once

#include <string>
#include <string_view>

#include "core/base/json_path.hpp"

// The plainest number or text that a JSON Schema allows.
namespace brownout {

bool has_type(const boost::json::value& schema, std::string_view type);
bool may_be_null(const boost::json::value& schema);

boost::json::value plain_number(const boost::json::value& schema);
/// Where nothing else is asked for, it is the `name` of the property.
boost::json::value plain_text(const boost::json::value& schema, std::string_view name);

/// A short text that a regular expression matches, unless it looks around or refers back.
std::string sample_of_pattern(std::string_view pattern, std::size_t least_length);

}  // namespace brownout
