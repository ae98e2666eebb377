#pragma once

#include <filesystem>

namespace brownout {

/// A folder that is empty at first, and is removed with all that a subject left in it.
class StateFolder {
 public:
  /// Throws std::system_error.
  StateFolder();
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace brownout
