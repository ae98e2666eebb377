#include "core/base/read_file.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <fstream>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"

namespace brownout {
namespace {

const char* wide_encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != '\0' && bytes[1] == '\0')) return "UTF-16LE";
  return bytes.starts_with("\xfe\xff") || (bytes[0] == '\0' && bytes[1] != '\0') ? "UTF-16BE" : nullptr;
}

/// What does not convert is left as it is, to be refused as not being text.
std::string converted(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? text : bytes;
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::size_t most_bytes) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw BadInput("it is a folder");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::generic_category().message(errno));
  std::string bytes;
  if (const auto size = std::filesystem::file_size(path, ignored); size <= most_bytes) bytes.reserve(size);
  std::array<char, 65536> block;
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > most_bytes)
      throw BadInput(fmt::format("it is over the limit of {} MiB", most_bytes >> 20));
  }
  if (file.bad()) throw BadInput("it could not be read to its end");
  return bytes;
}

std::string as_plain_utf8(std::string bytes) {
  if (const char* encoding = wide_encoding_of(bytes)) bytes = converted(std::move(bytes), encoding);
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && (bytes[at + 1] == '\n' || std::string_view(bytes).substr(at + 1, 2) == "\r\n"))
      continue;
    bytes[kept++] = bytes[at] == '\r' ? '\n' : bytes[at];
  }
  bytes.resize(kept);
  return bytes;
}

}  // namespace brownout
