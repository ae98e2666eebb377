#pragma once

#include <filesystem>

#include <boost/json/value.hpp>

namespace brownout {

/// A file of JSON or YAML. Throws BadInput, which names the file and the line.
boost::json::value load_document(const std::filesystem::path& file);

/// A member of an object; null if it has none, or is no object.
const boost::json::value& member(const boost::json::value& value, std::string_view key);

/// These give an empty one for a value of any other kind, so that a description may be as wrong as it likes.
std::string_view text_in(const boost::json::value& value);
const boost::json::object& object_in(const boost::json::value& value);
const boost::json::array& array_in(const boost::json::value& value);

}  // namespace brownout
