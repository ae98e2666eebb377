#include "harness/files/changes.hpp"

#include <sys/stat.h>

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// Calls `visit(path within the folder, status)` for all that is in it, and enters a folder if that says so.
template <class Visit>
void walk(const fs::path& folder, const fs::path& within, const Visit& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder / within, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    const fs::path path = within / entry->path().filename();
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) == 0 && visit(path, status) && S_ISDIR(status.st_mode))
      walk(folder, path, visit);
  }
}

bool has_content(const struct stat& status) { return S_ISREG(status.st_mode) || S_ISLNK(status.st_mode); }

bool is_empty_folder(const fs::path& path, const struct stat& status) {
  std::error_code ignored;
  return S_ISDIR(status.st_mode) && fs::is_empty(path, ignored);
}

}  // namespace

bool FileChanges::add(FileChange change) {
  if (!are_too_many()) all.push_back(std::move(change));
  return !are_too_many();
}

void add_layer(FileChanges& changes, const fs::path& layer, const fs::path& folder) {
  walk(layer, "", [&](const fs::path& within, const struct stat& status) {
    const fs::path real = folder / within;
    const auto add = [&](FileKind kind) { return changes.add({real, real, layer / within, kind}); };
    std::error_code ignored;
    if (has_content(status)) return add(FileKind::file);
    const bool is_whiteout = S_ISCHR(status.st_mode) && status.st_rdev == 0;
    if (is_whiteout) return add(FileKind::removed);
    if (is_empty_folder(layer / within, status) && !fs::exists(real, ignored))
      return add(FileKind::empty_folder);
    return !changes.are_too_many();
  });
}

FolderWatch::FolderWatch(FileChange folder, std::set<fs::path> left_out)
    : folder_(std::move(folder)), left_out_(std::move(left_out)), before_(stamps()) {}

std::map<fs::path, FolderWatch::Stamp> FolderWatch::stamps() const {
  std::map<fs::path, Stamp> all;
  walk(folder_.source, "", [&](const fs::path& within, const struct stat& status) {
    if (left_out_.contains(folder_.path / within) || all.size() > 2 * FileChanges::most) return false;
    if (is_empty_folder(folder_.source / within, status)) all[within] = {FileKind::empty_folder};
    if (has_content(status))
      all[within] = {.marks = {static_cast<std::int64_t>(status.st_ino), status.st_size,
                               status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
    return true;
  });
  return all;
}

void FolderWatch::add_to(FileChanges& changes) const {
  const auto add = [&](const fs::path& within, FileKind kind) {
    changes.add({folder_.path / within, folder_.seen_as / within, folder_.source / within, kind});
  };
  const auto now = stamps();
  for (const auto& [within, stamp] : now) {
    if (!before_.contains(within) || before_.at(within) != stamp) add(within, stamp.kind);
  }
  for (const auto& [within, stamp] : before_) {
    if (stamp.kind == FileKind::file && !now.contains(within)) add(within, FileKind::removed);
  }
}

}  // namespace brownout
