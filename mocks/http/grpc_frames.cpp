#include "mocks/http/grpc_frames.hpp"

#include <boost/endian/conversion.hpp>

namespace brownout {

bool is_grpc(const Pairs& headers) {
  const auto type = find_header(headers, "Content-Type").value_or("");
  const std::size_t size = grpc_content_type.size();
  return iequals(type.substr(0, size), grpc_content_type) &&
         (type.size() == size || std::string_view("+; ").find(type[size]) != std::string_view::npos);
}

std::uint64_t declared_frame_size(std::string_view body) {
  return grpc_prefix_bytes + boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&body[1]));
}

std::size_t whole_frame_size(std::string_view body) {
  if (body.size() < grpc_prefix_bytes) return 0;
  return declared_frame_size(body) <= body.size() ? declared_frame_size(body) : 0;
}

std::string grpc_frame(std::string_view message) {
  std::string frame(grpc_prefix_bytes, '\0');
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&frame[1]),
                               static_cast<std::uint32_t>(message.size()));
  return frame.append(message);
}

}  // namespace brownout
