#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_path.hpp"
#include "mocks/resources/item_path.hpp"

// How an example of an item becomes the item that a client has written.
namespace brownout {

/// The object that a request sends as JSON or as a form, taken out of an envelope named `at`.
boost::json::value fields_sent_in(const ParsedRequest& parsed, std::string_view at);

/// By a dotted path, in any spelling of its names. Null if there is none.
const boost::json::value& field_like(const boost::json::value& item, std::string_view path);

/// Puts `fields` into `item`, in its spelling and its types. A field that has another shape there stays as it
/// is, as a label that is sent by its name and shown as an object.
void overlay(boost::json::value& item, const boost::json::value& fields);
/// Whether `item` has a field for each, of which there is at least one.
bool has_all_fields(const boost::json::value& item, const boost::json::value& fields);

/// As a number, if the item has one there.
void set_id(boost::json::value& item, std::string_view field, const std::string& id);
/// An id of the example's form, which is the example itself for a `serial` of 0.
boost::json::value id_like(const boost::json::value& example, std::uint64_t serial);

/// Makes the example's link to itself, and all links below that, lead to `path`.
void relink(boost::json::value& item, std::string_view origin, const ItemPath& path);
std::string url_of(std::string_view origin, const ItemPath& path);

}  // namespace brownout
