#include "core/identity/decompress.hpp"

#include <zlib.h>

#include <array>

namespace brownout {

namespace {

z_stream stream_of(std::string_view bytes) {
  return {.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data())),
          .avail_in = static_cast<uInt>(bytes.size())};
}

/// Appends to `text` until that is over `most_bytes`. Gives zlib's last status.
int drain(z_stream& stream, int (*step)(z_streamp, int), int flush, std::size_t most_bytes,
          std::string& text) {
  std::array<char, 16384> block;
  int status = Z_OK;
  while (status == Z_OK && text.size() <= most_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = step(&stream, flush);
    text.append(block.data(), block.size() - stream.avail_out);
  }
  return status;
}

bool inflate_into(std::string& text, std::string_view bytes, std::size_t most_bytes) {
  constexpr int either_header = MAX_WBITS + 32;
  z_stream stream = stream_of(bytes);
  if (inflateInit2(&stream, either_header) != Z_OK) return false;
  const int status = drain(stream, inflate, Z_NO_FLUSH, most_bytes, text);
  inflateEnd(&stream);
  return status == Z_STREAM_END && text.size() <= most_bytes;
}

}  // namespace

std::optional<std::string> decompressed(std::string_view bytes, std::size_t most_bytes) {
  std::string text;
  return inflate_into(text, bytes, most_bytes) ? std::optional(std::move(text)) : std::nullopt;
}

std::string decompressed_start(std::string_view bytes, std::size_t most_bytes) {
  std::string text;
  inflate_into(text, bytes, most_bytes);
  return text;
}

std::string gzipped(std::string_view bytes) {
  constexpr int gzip_header = MAX_WBITS + 16;
  z_stream stream = stream_of(bytes);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_header, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string packed;
  drain(stream, deflate, Z_FINISH, std::string::npos, packed);
  deflateEnd(&stream);
  return packed;
}

}  // namespace brownout
