#pragma once

#include <memory>
#include <optional>

#include "mocks/http/fetching.hpp"
#include "mocks/http/url.hpp"
#include "mocks/http/v2/session.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {

/// Sends its request only once the server has shown that it speaks HTTP/2, so that it can still be sent in
/// another way.
class Http2Fetch final : public Fetching, private StreamReader, private Http2Session::Events {
 public:
  /// `trust` is needed only for https. `origin` and `request` must outlive it.
  Http2Fetch(Network& network, const Origin& origin, const TlsContext& trust, const Request& request,
             Handlers handlers);

  void send_more(std::string_view piece, bool is_last) override;

 private:
  void on_secured(bool agreed_on_http2) override;
  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override { send_frames(); }

  void on_settings() override;
  void on_header(StreamId id, std::string_view name, std::string_view value) override;
  void on_headers_end(StreamId id, bool ends_stream) override;
  void on_data(StreamId id, std::string_view piece) override;
  void on_peer_end(StreamId) override { outcome_ = FetchError::none; }
  void on_framed(StreamId, bool) override {}
  void on_stream_closed(StreamId) override { outcome_ = outcome_.value_or(FetchError::broken); }

  void fill_body();
  void send_frames();

  const Origin& origin_;
  const Request& request_;
  OutgoingBody body_;
  Http2Session session_{Http2Session::Side::client, *this};
  std::shared_ptr<std::FILE> rest_;
  std::string more_;  ///< follows that
  Head head_;
  std::size_t head_size_ = 0;
  std::optional<FetchError> outcome_;
  StreamId id_ = 0;
  bool may_write_;
  bool has_all_of_request_;
  bool has_head_ = false;
  bool is_reading_ = false;
};

}  // namespace brownout
