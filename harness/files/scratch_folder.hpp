#pragma once

#include <filesystem>

namespace brownout {

/// A new folder in TMPDIR, whose name other users cannot find out. It is removed with all that is left in it,
/// even if brownout is killed.
class ScratchFolder {
 public:
  /// Throws std::system_error.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Whether that is the folder which holds all of a brownout's scratch folders.
bool is_scratch_root(const std::filesystem::path& path);

}  // namespace brownout
