#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "core/base/duration.hpp"

namespace brownout {

/// The paths that a program has set about changing. The subject and its servers share one view, and only this
/// tells whose a file is.
class WriteLog {
 public:
  void add(const std::filesystem::path& path, Duration moment);
  /// The first moments at which it was changed, or a folder above it was moved there.
  std::vector<Duration> moments_of(std::filesystem::path path) const;
  const std::map<std::filesystem::path, std::vector<Duration>>& paths() const { return paths_; }

 private:
  std::map<std::filesystem::path, std::vector<Duration>> paths_;
};

}  // namespace brownout
