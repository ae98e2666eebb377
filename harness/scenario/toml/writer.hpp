#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/json/fwd.hpp>

namespace brownout {

/// With its quotes, on one line.
std::string toml_string(std::string_view text);

/// As a list on one line.
std::string toml_strings(const std::vector<std::string>& texts);

/// A whole file. Throws BadInput if there is a null in it.
std::string toml_document(const boost::json::object& keys);

}  // namespace brownout
