#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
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

  boost::json::value sample_of(Part schema) {
    return sample_reply(schema, [this](Part part) { return resolve(part); });
  }

  void note(const std::string& left_out);
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  Part follow(const Part& part, std::string_view reference);
  Part follow_to_the_end(Part part);
  Part open(const std::filesystem::path& file);

  std::map<std::filesystem::path, boost::json::value> files_;
  std::unordered_map<const boost::json::value*, Part> resolved_;
  Part root_{};
  std::set<std::string> noted_;
  std::vector<std::string> notes_;
};

}  // namespace brownout
