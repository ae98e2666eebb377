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

/// Follows `$ref`.
using SchemaResolver = std::function<SchemaPart(SchemaPart)>;

/// It says that no page follows, so that a program which pages through it comes to an end.
boost::json::value sample_reply(SchemaPart schema, const SchemaResolver& resolve);
/// For a schema whose references all lie within it.
boost::json::value sample_value(const boost::json::value& schema);

/// A short text that a regular expression matches, unless it looks around or refers back.
std::string sample_of_pattern(std::string_view pattern, std::size_t least_length);

}  // namespace brownout
