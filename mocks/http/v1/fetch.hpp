#pragma once

#include <functional>
#include <memory>
#include <string>

#include "mocks/http/fetching.hpp"
#include "mocks/http/url.hpp"
#include "mocks/http/v1/message_reader.hpp"
#include "mocks/net/network.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {

/// In HTTP/1.1.
class Fetch final : public Fetching, private StreamReader {
 public:
  /// `trust` is needed only for https. The request's own Host, length and connection headers are replaced.
  Fetch(Network& network, const Origin& origin, const TlsContext& trust, const Request& request,
        Handlers handlers);

  void send_more(std::string_view piece, bool is_last) override;

 private:
  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override;

  MessageReader reader_;
  std::shared_ptr<std::FILE> rest_;
  bool may_upgrade_;
  bool is_upgraded_ = false;
  std::string unread_;
  bool interim_ = false;  ///< the message being read is a 1xx
};

}  // namespace brownout
