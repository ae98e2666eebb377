#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/json/value.hpp>

namespace brownout {

/// An OpenAPI or Swagger description, with the local files that it refers to.
class Description {
 public:
  /// A value, with the file from which its references start.
  struct Part {
    const boost::json::value* value;
    const std::filesystem::path* file;

    const boost::json::value& operator*() const { return *value; }
    Part operator[](std::string_view key) const;
    Part with(const boost::json::value& inner) const { return {&inner, file}; }
  };

  Description(const std::filesystem::path& file, boost::json::value document);

  Part root() const { return root_; }
  /// Follows `$ref`. One that cannot be followed gives null, and a note.
  Part resolve(Part part);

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
