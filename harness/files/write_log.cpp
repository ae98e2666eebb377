#include "harness/files/write_log.hpp"

#include "harness/files/changes.hpp"

namespace brownout {

void WriteLog::add(const std::filesystem::path& path, Duration moment) {
  constexpr std::size_t most_moments = 32;
  if (paths_.size() >= 2 * FileChanges::most) return;
  auto& moments = paths_[path.lexically_normal()];
  if (moments.size() < most_moments) moments.push_back(moment);
}

std::vector<Duration> WriteLog::moments_of(std::filesystem::path path) const {
  if (const auto own = paths_.find(path); own != paths_.end()) return own->second;
  // A folder that the program only tried to remove, or made a nameless file in, is not its own.
  for (; !paths_.empty() && path.has_relative_path(); path = path.parent_path()) {
    std::error_code ignored;
    const auto found = paths_.find(path);
    if (found != paths_.end() && !std::filesystem::exists(path, ignored)) return found->second;
  }
  return {};
}

}  // namespace brownout
