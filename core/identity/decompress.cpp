#include "core/identity/decompress.hpp"

#include <zlib.h>

#include <array>

namespace brownout {

std::optional<std::string> decompressed(std::string_view bytes, std::size_t most_bytes) {
  constexpr int either_header = MAX_WBITS + 32;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data())),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, either_header) != Z_OK) return std::nullopt;
  std::string text;
  std::array<char, 16384> block;
  int status = Z_OK;
  while (status == Z_OK && text.size() <= most_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    text.append(block.data(), block.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || text.size() > most_bytes) return std::nullopt;
  return text;
}

}  // namespace brownout
