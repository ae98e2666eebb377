#include "harness/files/file_reader.hpp"

#include <fstream>

#include "core/base/random.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// Of a link, that is where it leads.
std::uint64_t read_content(const fs::path& path, std::size_t most_kept, std::string& kept) {
  std::error_code ignored;
  if (fs::is_symlink(path, ignored)) return digest(kept = fs::read_symlink(path, ignored));
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block;
  std::uint64_t sum = 0;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    const std::string_view piece(block.data(), file.gcount());
    // Several times as fast as `digest`.
    sum = mix(sum, std::hash<std::string_view>{}(piece));
    kept += piece.substr(0, most_kept - kept.size());
  }
  return sum;
}

std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const auto size = fs::is_regular_file(fs::symlink_status(path, error)) ? fs::file_size(path, error) : 0;
  return error ? 0 : size;
}

}  // namespace

bool FileReader::read(const FileChange& change, LeftFile& file) {
  constexpr std::size_t least_kept = 256;
  constexpr std::size_t most_kept = 4 << 20;
  constexpr std::size_t kept_of_larger = 64 << 10;
  if (change.kind != FileKind::file) return true;
  file.size = size_of(change.source);
  bytes_read_ += file.size;
  if (bytes_read_ > most_bytes) return false;
  std::string kept;
  file.digest = read_content(
      change.source,
      std::max(std::min(file.size > most_kept ? kept_of_larger : most_kept, room_), least_kept), kept);
  room_ -= std::min(room_, kept.size());
  file.kept = std::make_shared<std::string>(std::move(kept));
  std::string unused;
  file.is_as_before = change.path != change.source && file.size > 0 && size_of(change.path) == file.size &&
                      read_content(change.path, 0, unused) == file.digest;
  return true;
}

}  // namespace brownout
