#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/frames/stack.hpp"

namespace brownout {

/// Tells the user's own source from that of libraries and runtimes, as seen from the working folder.
class UserCode {
 public:
  /// The first few frames whose lines are there to be shown, without credentials.
  std::vector<SourceLocation> locations_of(const Stack& stack, Secrets& secrets);

 private:
  std::optional<std::filesystem::path> file_of(const Frame& frame);
  std::optional<std::filesystem::path> file_in_go_module(const Frame& frame);
  std::optional<std::filesystem::path> file_in_java_package(const Frame& frame);
  std::vector<std::filesystem::path> files_named(const std::string& name);
  /// Empty if it cannot be read.
  const std::string& text_of(const std::filesystem::path& file);

  std::filesystem::path folder_ = std::filesystem::current_path();
  std::optional<std::multimap<std::string, std::filesystem::path>> files_by_name_;
  std::map<std::filesystem::path, std::string> texts_;
};

}  // namespace brownout
