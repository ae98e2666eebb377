#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

// Fields of a JSON value by dotted path, such as "items.0.id".
namespace brownout {

std::optional<boost::json::value> parse_json(std::string_view text);

const boost::json::value* find_field(const boost::json::value& root, std::string_view path);
boost::json::value* find_field(boost::json::value& root, std::string_view path);
/// Makes the objects on its way. A path that begins with @, as OData's do, is a single name.
void set_field(boost::json::value& root, std::string_view path, boost::json::value value);
/// Whether the field was there.
bool erase_field(boost::json::value& root, std::string_view path);

/// A member of an object; null if it has none, or is no object.
const boost::json::value& member(const boost::json::value& value, std::string_view key);
/// Without this, an object would be copied into a value that does not outlive the call.
const boost::json::value& member(const boost::json::object& object, std::string_view key);

/// These give an empty one for a value of any other kind, so that a document may be as wrong as it likes.
std::string_view text_in(const boost::json::value& value);
const boost::json::object& object_in(const boost::json::value& value);
const boost::json::array& array_in(const boost::json::value& value);

/// With decimals as people write them.
std::string as_json(const boost::json::value& value);
/// A string as it is, anything else as JSON.
std::string as_text(const boost::json::value& value);

/// Whether every field of `part` is in `whole`, at any depth.
bool is_subset(const boost::json::value& part, const boost::json::value& whole);

}  // namespace brownout
