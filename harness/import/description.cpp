#include "harness/import/description.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "harness/import/document.hpp"

namespace brownout {

Description::Description(const std::filesystem::path& file, boost::json::value document) {
  const auto& [path, value] = *files_.emplace(file.lexically_normal(), std::move(document)).first;
  root_ = {&value, &path};
}

void Description::note(const std::string& left_out) {
  if (noted_.insert(left_out).second) notes_.push_back(left_out);
}

Description::Part Description::open(const std::filesystem::path& file) {
  constexpr std::size_t most_files = 10'000;
  const auto [entry, is_new] = files_.try_emplace(file.lexically_normal());
  try {
    std::error_code ignored;
    // A device or a pipe might never end.
    if (is_new && (files_.size() > most_files || !is_regular_file(file, ignored)))
      throw BadInput(fmt::format("{} is not a file, or is one of over {}", file.string(), most_files));
    if (is_new) entry->second = load_document(file);
  } catch (const BadInput& error) {
    note(error.what());
  }
  return {&entry->second, &entry->first};
}

Description::Part Description::look_up(const Part& part, std::string_view reference) {
  static const boost::json::value none;
  const auto hash = std::min(reference.find('#'), reference.size());
  const std::string file = percent_decoded(reference.substr(0, hash));
  if (file.find(':') != std::string::npos || file.starts_with("//")) {
    note(fmt::format("{}, which is not a local file", clip(file, 200)));
    return part.with(none);
  }
  const Part whole = open(file.empty() ? *part.file : part.file->parent_path() / file);
  const auto* found =
      find_in_document(*whole, percent_decoded(reference.substr(std::min(hash + 1, reference.size()))));
  if (!found && !(*whole).is_null()) note(fmt::format("{}, which is not there", clip(reference, 200)));
  return whole.with(found ? *found : none);
}

Description::Part Description::follow(const Part& part, std::string_view reference) {
  std::pair key{part.file, std::string(reference)};
  const auto known = followed_.find(key);
  return known != followed_.end() ? known->second : followed_[std::move(key)] = look_up(part, reference);
}

Description::Part Description::field(Part part, std::string_view key) {
  return (*part[key]).is_null() ? resolve(part)[key] : part[key];
}

std::map<std::string, Description::Property> Description::properties_of(Part schema) {
  std::map<std::string, Property> all;
  std::set<const boost::json::value*> passed;
  add_properties(schema, all, passed);
  return all;
}

void Description::add_properties(Part schema, std::map<std::string, Property>& all,
                                 std::set<const boost::json::value*>& passed) {
  constexpr std::size_t most_parts = 200;
  if (passed.size() == most_parts || !passed.insert(schema.value).second) return;
  for (const auto& [name, written] : object_in(*schema["properties"]))
    all.emplace(name, Property{schema.with(written)});
  if ((*schema["$ref"]).is_string()) add_properties(follow(schema, text_in(*schema["$ref"])), all, passed);
  for (const auto* key : {"allOf", "oneOf", "anyOf"}) {
    for (const auto& part : array_in(*schema[key])) add_properties(schema.with(part), all, passed);
  }
  for (const auto& name : array_in(*schema["required"])) {
    if (const auto property = all.find(std::string(text_in(name))); property != all.end())
      property->second.is_required = true;
  }
}

Description::Part Description::resolve(Part part) {
  std::set<const boost::json::value*> passed;
  while ((*part["$ref"]).is_string()) {
    if (!passed.insert(part.value).second) {
      note(fmt::format("{}, which only refers to itself", clip(text_in(*part["$ref"]), 200)));
      return part["$ref"]["nothing"];
    }
    part = follow(part, text_in(*part["$ref"]));
  }
  return part;
}

}  // namespace brownout
