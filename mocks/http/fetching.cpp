#include "mocks/http/fetching.hpp"

#include "mocks/limits.hpp"

namespace brownout {

void Fetching::pause(bool paused) {
  if (stream_) stream_->pause(paused);
}

void Fetching::finish(FetchError error, std::string_view why) {
  const std::string reason(why);
  const auto on_end = std::move(handlers_.on_end);
  stream_.reset();
  on_end(error, reason);
}

void erase_hop_headers(Pairs& headers) {
  const Pairs all = headers;
  std::erase_if(headers, [&](const auto& header) { return lists_word(all, "Connection", header.first); });
  for (const auto* name : {"Connection", "Content-Length", "Keep-Alive", "Proxy-Authorization",
                           "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade"}) {
    erase_header(headers, name);
  }
}

Pairs headers_to_pass_on(const Request& request) {
  Pairs headers = request.head.headers;
  erase_hop_headers(headers);
  erase_header(headers, "Host");
  erase_header(headers, "Expect");
  const auto length = std::max<std::uint64_t>(request.body_bytes, request.body.size());
  if (!request.is_open && (length > 0 || is_write(request.head.method)))
    headers.emplace_back("Content-Length", std::to_string(length));
  return headers;
}

std::string next_block(std::shared_ptr<std::FILE>& rest) {
  std::string block(limits::backlog_bytes, '\0');
  block.resize(std::fread(block.data(), 1, block.size(), rest.get()));
  if (block.size() < limits::backlog_bytes) rest.reset();
  return block;
}

}  // namespace brownout
