#include "harness/checks/products/body_index.hpp"

#include "core/base/strings.hpp"
#include "core/identity/decompress.hpp"
#include "harness/checks/products/file_roles.hpp"

namespace brownout {
namespace {

std::string_view last_name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

void BodyIndex::add(std::uint64_t source, std::string_view body) {
  add_bytes(source, body);
  for (auto& [value, text] : values_in(body)) {
    // Shorter ones are in any file by chance.
    if (text.size() >= 3 && values_.emplace(value, std::move(text)).second) value_sources_[value] = source;
  }
  if (is_text(body)) return;
  add_members(source, body);
  const std::string& unpacked = unpacked_.emplace_back(decompressed_start(body, room_to_unpack_));
  room_to_unpack_ -= std::min(room_to_unpack_, unpacked.size());
  add_bytes(source, unpacked);
  add_members(source, unpacked);
}

void BodyIndex::add_name(std::uint64_t source, std::string_view path) {
  names_.emplace(last_name_in(path), source);
}

void BodyIndex::add_bytes(std::uint64_t source, std::string_view body) {
  if (!trimmed(body).empty()) whole_.emplace(trimmed(body), source);
  for (std::size_t at = 0; at + window <= body.size(); at += stride) {
    const auto piece = body.substr(at, window);
    if (piece.find_first_not_of(piece.front()) != std::string_view::npos)
      windows_.try_emplace(piece, source, body, at);
  }
}

/// Both zip and tar name each member in clear, just before its data.
void BodyIndex::add_members(std::uint64_t source, std::string_view archive) {
  constexpr std::string_view zip_mark = "PK\3\4";
  constexpr std::size_t zip_header = 30;
  constexpr std::size_t tar_block = 512;
  for (auto at = archive.starts_with(zip_mark) ? 0 : archive.size();
       at < archive.size() && at + zip_header < archive.size(); at = archive.find(zip_mark, at + 1)) {
    const auto byte = [&](std::size_t place) { return static_cast<unsigned char>(archive[at + place]); };
    add_name(source, archive.substr(at + zip_header, byte(26) + (byte(27) << 8)));
  }
  for (; archive.size() >= tar_block; archive.remove_prefix(tar_block)) {
    if (archive.substr(257).starts_with("ustar"))
      add_name(source, archive.substr(0, std::min<std::size_t>(archive.find('\0'), 100)));
  }
}

std::optional<std::uint64_t> BodyIndex::source_of_piece(std::string_view piece) const {
  for (std::size_t at = 0; at + window <= piece.size(); ++at) {
    const auto found = windows_.find(piece.substr(at, window));
    if (found == windows_.end() || found->second.offset < at) continue;
    if (found->second.body.substr(found->second.offset - at).starts_with(piece)) return found->second.source;
  }
  return std::nullopt;
}

std::vector<std::uint64_t> BodyIndex::copied_into(const LeftFile& file) const {
  constexpr std::size_t piece = window + stride;
  const auto bytes = trimmed(file.bytes());
  if (const auto found = whole_.find(bytes); found != whole_.end()) return {found->second};
  if (const auto first = bytes.size() >= piece ? source_of_piece(bytes.substr(0, piece)) : std::nullopt) {
    const auto last = source_of_piece(bytes.substr(bytes.size() - piece));
    if (last && last != first) return {*first, *last};
    // The end of a long body is not kept. Text may go on with the program's own remarks.
    if (last || !is_text(bytes) || file.size > (256 << 10)) return {*first};
  }
  const auto named = names_.find(std::string(last_name_in(file.path)));
  return named == names_.end() ? std::vector<std::uint64_t>{} : std::vector{named->second};
}

}  // namespace brownout
