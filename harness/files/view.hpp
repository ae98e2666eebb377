#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/files/changes.hpp"
#include "harness/process/process.hpp"

namespace brownout {

/// A run's own version of some folders. What is changed in it goes with it.
class View {
 public:
  virtual ~View() = default;
  /// Makes that program start within it.
  virtual void admit(Launch& launch) const = 0;
  virtual void add_changes(FileChanges& changes) const = 0;
  /// Whether what a program writes at that path of its own stays within it.
  virtual bool covers(const std::filesystem::path& path) const = 0;

  std::vector<std::string> notes;  ///< on what is not private
};

// Each takes canonical folders, and keeps what it needs in `scratch`, which the view shows as it is.

/// At the same paths. Throws std::system_error if the kernel forbids it.
std::unique_ptr<View> overlay_view(const std::vector<std::filesystem::path>& folders,
                                   const std::filesystem::path& scratch);
/// At other paths, which take the place of the real ones in a program's folder, arguments and variables.
std::unique_ptr<View> copied_view(const std::vector<std::filesystem::path>& folders,
                                  const std::filesystem::path& scratch);

inline bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace brownout
