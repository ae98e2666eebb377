#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "core/base/json_path.hpp"

// Small values that fit a JSON Schema: its examples where it has any, and plain values elsewhere.
namespace brownout {

/// A value, with the file from which its references start.
struct SchemaPart {
  const boost::json::value* value;
  const std::filesystem::path* file;

  const boost::json::value& operator*() const { return *value; }
  SchemaPart operator[](std::string_view key) const { return with(member(*value, key)); }
  SchemaPart with(const boost::json::value& inner) const { return {&inner, file}; }
};

/// Where a reference that stands in that part leads: to null, if to nothing.
using ReferenceFollower = std::function<SchemaPart(SchemaPart from, std::string_view reference)>;

/// By what follows the # of a reference: a JSON pointer, or the name of an `$anchor`.
const boost::json::value* find_in_document(const boost::json::value& document, std::string_view fragment);

/// It says that no page follows, so that a program which pages through it comes to an end.
boost::json::value sample_reply(SchemaPart schema, const ReferenceFollower& follow);
/// For a schema whose references all lie within it.
boost::json::value sample_value(const boost::json::value& schema);

}  // namespace brownout
