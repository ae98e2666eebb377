#include "harness/checks/result/file_excerpts.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/checks/products/file_content.hpp"
#include "harness/checks/products/file_roles.hpp"

namespace brownout {
namespace {

std::vector<std::string> few_lines(const std::vector<std::string_view>& lines, std::size_t from) {
  constexpr std::size_t most_lines = 8;
  constexpr std::size_t longest_line = 200;
  std::vector<std::string> few;
  for (std::size_t at = from; at < std::min(lines.size(), from + most_lines); ++at)
    few.push_back(clip(lines[at], longest_line));
  return few;
}

/// A few lines of a file of credentials need not say what they are.
bool can_be_shown(const std::filesystem::path& file, std::string_view text) {
  const std::string name = file.filename();
  return is_text(text) && !is_credential_name(file.stem().string()) && !name.starts_with('.') &&
         !name.ends_with(".key") && text.find("PRIVATE KEY") == std::string_view::npos;
}

DifferingFile excerpt_of(const Difference& difference, const Reference& reference) {
  constexpr std::size_t lines_before = 2;
  if (!difference.product || !difference.file) return {difference.what};
  const std::string usual_text = content_of(reference.file_of(*difference.product));
  const std::string found_text = content_of(*difference.file);
  if (!can_be_shown(difference.file->path, usual_text) || !can_be_shown(difference.file->path, found_text))
    return {difference.what};
  const auto usual = lines_of(usual_text);
  const auto found = lines_of(found_text);
  // Only the beginning of a long file is kept, and the difference may lie beyond that.
  if (usual == found) return {difference.what};
  const std::size_t alike = std::ranges::mismatch(usual, found).in1 - usual.begin();
  const std::size_t from = alike - std::min(alike, lines_before);
  return {difference.what, static_cast<int>(from) + 1, few_lines(usual, from), few_lines(found, from)};
}

}  // namespace

std::vector<DifferingFile> excerpts_of(const std::vector<Difference>& differences,
                                       const Reference& reference) {
  constexpr std::size_t most_files = 20;
  std::vector<DifferingFile> files;
  for (const Difference& difference : differences) {
    if (difference.weight == Difference::Weight::sure && files.size() < most_files)
      files.push_back(excerpt_of(difference, reference));
  }
  return files;
}

}  // namespace brownout
