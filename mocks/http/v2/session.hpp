#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/strings.hpp"

struct nghttp2_session;

namespace brownout {

using StreamId = std::int32_t;

/// Of RFC 9113, section 7.
enum class Http2Error : std::uint8_t { none = 0, internal = 2, refused_stream = 7, cancel = 8 };

/// What one stream still has to send. It must stay in its place until the stream has closed.
struct OutgoingBody {
  std::string bytes;
  std::size_t taken = 0;
  bool is_whole = false;
  Pairs trailers;

  std::size_t left() const { return bytes.size() - taken; }
};

/// One side of an HTTP/2 connection, with nghttp2 and without any I/O.
class Http2Session {
 public:
  enum class Side { server, client };
  using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

  /// Is called from within `receive` and `next_bytes`, and so may call neither.
  class Events {
   public:
    virtual void on_settings() {}
    virtual void on_headers_begin(StreamId /*id*/) {}
    virtual void on_header(StreamId id, std::string_view name, std::string_view value) = 0;
    virtual void on_headers_end(StreamId id, bool ends_stream) = 0;
    virtual void on_data(StreamId id, std::string_view piece) = 0;
    virtual void on_peer_end(StreamId id) = 0;
    /// A frame of headers or of data is among the bytes to send.
    virtual void on_framed(StreamId id, bool ends_stream) = 0;
    virtual void on_stream_closed(StreamId id) = 0;
    virtual void on_invalid_frame(std::string_view /*why*/) {}

   protected:
    ~Events() = default;
  };

  /// Its settings are the first thing that it sends.
  Http2Session(Side side, Events& events);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  /// Gives why the connection cannot go on, or nothing.
  std::string_view receive(std::string_view bytes);
  /// A frame or a part of one. Empty when all that can be sent has been.
  std::string_view next_bytes();
  /// Neither side has anything more to say.
  bool is_over() const;

  /// A null body ends the stream with its headers.
  StreamId request(const Fields& fields, OutgoingBody* body);
  void respond(StreamId id, const Fields& fields, OutgoingBody* body);
  void send_interim(StreamId id, const Fields& fields);
  /// Its body has grown, or is whole.
  void resume(StreamId id);
  void reset(StreamId id, Http2Error error);
  /// Lets the peer send so much more on that stream.
  void consume(StreamId id, std::size_t bytes);

  /// For writing between frames. The session does not learn of it, and so still reads the streams above it.
  static std::string goaway_frame(StreamId last);

 private:
  struct Callbacks;
  void rethrow();

  Events& events_;
  nghttp2_session* session_ = nullptr;
  std::exception_ptr thrown_;  ///< by `events_`, on its way around the C code
};

/// Adds all but those that describe one connection, which HTTP/2 forbids.
void add_end_to_end_fields(Http2Session::Fields& fields, const Pairs& headers);

}  // namespace brownout
