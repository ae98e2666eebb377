#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "core/model/left_files.hpp"

namespace brownout {

/// A file that a run has made, changed or removed.
struct FileChange {
  std::filesystem::path path;     ///< of the real file that it takes the place of
  std::filesystem::path seen_as;  ///< by the run's programs
  std::filesystem::path source;   ///< where brownout can read it
  FileKind kind = FileKind::file;
};

/// Gathers changes, up to a limit.
class FileChanges {
 public:
  static constexpr std::size_t most = 100'000;

  /// False once there are too many.
  bool add(FileChange change);
  bool are_too_many() const { return all.size() > most; }

  std::vector<FileChange> all;
};

/// What the upper layer of an overlay on `folder` holds.
void add_layer(FileChanges& changes, const std::filesystem::path& layer, const std::filesystem::path& folder);

/// Finds the changes in a folder that has no overlay, by what it held when the watch began.
class FolderWatch {
 public:
  /// `folder` names it in the three ways of a change. The folders of `left_out` are by their `path`.
  explicit FolderWatch(FileChange folder, std::set<std::filesystem::path> left_out = {});

  void add_to(FileChanges& changes) const;

 private:
  struct Stamp {
    FileKind kind = FileKind::file;
    std::array<std::int64_t, 4> marks{};

    bool operator==(const Stamp&) const = default;
  };
  /// By the path within the folder.
  std::map<std::filesystem::path, Stamp> stamps() const;

  FileChange folder_;
  std::set<std::filesystem::path> left_out_;
  std::map<std::filesystem::path, Stamp> before_;
};

}  // namespace brownout
