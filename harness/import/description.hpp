#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/base/schema_sample.hpp"

namespace brownout {

/// An OpenAPI or Swagger description, with the local files that it refers to.
class Description {
 public:
  using Part = SchemaPart;

  Description(const std::filesystem::path& file, boost::json::value document);

  Part root() const { return root_; }
  /// Follows `$ref`. One that cannot be followed gives null, and a note.
  Part resolve(Part part);
  /// What stands under that key beside a `$ref`, or else in what that refers to.
  Part field(Part part, std::string_view key);

  struct Property {
    Part schema;
    bool is_required = false;
  };
  /// With those of `allOf`, and of all choices.
  std::map<std::string, Property> properties_of(Part schema);
  boost::json::value sample_of(Part schema) {
    return sample_reply(schema,
                        [this](Part from, std::string_view reference) { return follow(from, reference); });
  }

  void note(const std::string& left_out);
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  Part follow(const Part& part, std::string_view reference);
  Part look_up(const Part& part, std::string_view reference);
  void add_properties(Part schema, std::map<std::string, Property>& all,
                      std::set<const boost::json::value*>& passed);
  Part open(const std::filesystem::path& file);

  std::map<std::filesystem::path, boost::json::value> files_;
  std::map<std::pair<const std::filesystem::path*, std::string>, Part> followed_;
  Part root_{};
  std::set<std::string> noted_;
  std::vector<std::string> notes_;
};

}  // namespace brownout
