#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/model/left_files.hpp"

namespace brownout {

/// Finds, among the files of one run, the counterpart of a file of another. Each is given out once.
class FileMatcher {
 public:
  explicit FileMatcher(const std::vector<LeftFile>& files);

  // These give null if there is none. The last two are for names that hold a port, a time or an id.
  const LeftFile* take_by_path(const LeftFile& other);
  const LeftFile* take_by_content(const LeftFile& other);
  const LeftFile* take_by_pattern(const LeftFile& other);

  bool is_taken(const LeftFile& file) const { return taken_.contains(&file); }

 private:
  const LeftFile* take(std::uint64_t key);

  std::unordered_map<std::uint64_t, std::deque<const LeftFile*>> by_key_;
  std::unordered_set<const LeftFile*> taken_;
};

}  // namespace brownout
