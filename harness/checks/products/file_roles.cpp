#include "harness/checks/products/file_roles.hpp"

#include <algorithm>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

/// "_logs" and ".tmp" are spellings of "logs" and "tmp".
std::string_view bare(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of("._$"), name.size()));
}

bool names_log(std::string_view name) {
  return bare(name) == "log" || bare(name) == "logs" || name.ends_with(".log") || name.ends_with("_log") ||
         name.ends_with("-log") || name.find(".log.") != std::string_view::npos;
}

bool names_cache(std::string_view name) {
  return name.find("cache") != std::string_view::npos || bare(name) == "tmp" || bare(name) == "temp" ||
         name == "$tmpdir";
}

}  // namespace

FileRole role_of(std::string_view path) {
  const std::string lowered = lower(path);
  auto names = split(lowered, '/');
  // The folders above one that the user made private say nothing of what is in it.
  if (path.starts_with('/') && names.size() > 2) names.erase(names.begin(), names.end() - 2);
  if (std::ranges::any_of(names, names_log)) return FileRole::log;
  if (path.starts_with("/dev/shm/") || std::ranges::any_of(names, names_cache)) return FileRole::cache;
  return path.starts_with("~/.") ? FileRole::hidden : FileRole::work;
}

std::string pattern_of(std::string_view path) {
  std::string pattern;
  for (const auto name : split(path, '/')) {
    const auto dot = name.rfind('.');
    const bool has_ending =
        dot != std::string_view::npos && name.size() - dot <= 8 && !has_digit(name.substr(dot));
    const auto stem = has_ending ? name.substr(0, dot) : name;
    const bool is_id =
        has_digit(stem) || (stem.size() >= 2 && stem.find_first_not_of("abcdef") == std::string_view::npos);
    pattern.append(pattern.empty() ? "" : "/").append(is_id ? "*" : stem).append(name.substr(stem.size()));
  }
  return pattern;
}

std::set<std::string> patterns_in(const LeftFiles& left) {
  std::set<std::string> patterns;
  for (const LeftFile& file : left.files) patterns.insert(pattern_of(file.path));
  return patterns;
}

std::string describe(const LeftFile& file) {
  return std::string(file.is_of_server ? "the server's " : "").append(clip(file.path, 200));
}

bool is_text(std::string_view bytes) {
  return std::ranges::none_of(bytes.substr(0, 4096), [](unsigned char byte) { return byte < 7; });
}

}  // namespace brownout
