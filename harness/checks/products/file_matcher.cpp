#include "harness/checks/products/file_matcher.hpp"

#include "core/base/random.hpp"
#include "harness/checks/products/file_roles.hpp"

namespace brownout {
namespace {

std::uint64_t path_key(const LeftFile& file) { return digest(file.path); }
std::uint64_t pattern_key(const LeftFile& file) {
  return mix(digest(pattern_of(file.path)), static_cast<int>(file.kind));
}
std::uint64_t content_key(const LeftFile& file) {
  // All empty files are equal. A copy in a cache does not stand for one that is in use.
  return file.size == 0 ? pattern_key(file) : mix(file.digest, static_cast<int>(role_of(file.path)));
}

}  // namespace

FileMatcher::FileMatcher(const std::vector<LeftFile>& files) {
  for (const LeftFile& file : files) {
    for (const auto key : {path_key(file), content_key(file), pattern_key(file)})
      by_key_[key].push_back(&file);
  }
}

const LeftFile* FileMatcher::take(std::uint64_t key) {
  for (auto& files = by_key_[key]; !files.empty(); files.pop_front()) {
    if (taken_.insert(files.front()).second) return files.front();
  }
  return nullptr;
}

const LeftFile* FileMatcher::take_by_path(const LeftFile& other) { return take(path_key(other)); }
const LeftFile* FileMatcher::take_by_content(const LeftFile& other) { return take(content_key(other)); }
const LeftFile* FileMatcher::take_by_pattern(const LeftFile& other) { return take(pattern_key(other)); }

}  // namespace brownout
