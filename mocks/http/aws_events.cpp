#include "mocks/http/aws_events.hpp"

#include <zlib.h>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

constexpr std::size_t prelude_bytes = 12;
constexpr std::size_t checksum_bytes = 4;

std::string with_checksum(const std::string& bytes) {
  return bytes + in_network_order(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()),
                                  checksum_bytes);
}

std::string text_header(std::string_view name, std::string_view value) {
  constexpr char is_text = 7;
  return in_network_order(name.size(), 1).append(name) + is_text +
         in_network_order(value.size(), 2).append(value);
}

}  // namespace

std::uint64_t declared_event_size(std::string_view message) {
  std::uint64_t size = 0;
  for (const unsigned char byte : message.substr(0, aws_event_size_bytes)) size = size << 8U | byte;
  return size;
}

std::string aws_event(std::string_view name, std::string_view json) {
  const std::string kind = name.ends_with("Exception") ? "exception" : "event";
  const std::string headers = text_header(":" + kind + "-type", name) +
                              text_header(":content-type", "application/json") +
                              text_header(":message-type", kind);
  const std::size_t size = prelude_bytes + headers.size() + json.size() + checksum_bytes;
  return with_checksum(with_checksum(in_network_order(size, 4) + in_network_order(headers.size(), 4))
                           .append(headers)
                           .append(json));
}

std::string aws_event_lines(std::string_view messages) {
  std::string lines;
  while (messages.size() >= prelude_bytes) {
    const std::uint64_t size = declared_event_size(messages);
    const std::uint64_t start = prelude_bytes + declared_event_size(messages.substr(aws_event_size_bytes));
    if (size > messages.size() || size < start + checksum_bytes) break;
    lines.append(messages.substr(start, size - start - checksum_bytes)).append("\n");
    messages.remove_prefix(size);
  }
  return lines;
}

}  // namespace brownout
