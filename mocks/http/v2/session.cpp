#include "mocks/http/v2/session.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include <boost/container/small_vector.hpp>
#include <boost/endian/conversion.hpp>

#include "mocks/limits.hpp"

namespace brownout {
namespace {

std::string_view text_of_bytes(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

auto as_name_values(const auto& fields) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  boost::container::small_vector<nghttp2_nv, 12> all;
  for (const auto& [name, value] : fields)
    all.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  return all;
}

ssize_t read_outgoing(nghttp2_session* session, StreamId id, std::uint8_t* buffer, std::size_t room,
                      std::uint32_t* flags, nghttp2_data_source* source, void* /*user*/) {
  OutgoingBody& body = *static_cast<OutgoingBody*>(source->ptr);
  const std::size_t size = body.bytes.copy(reinterpret_cast<char*>(buffer), room, body.taken);
  body.taken += size;
  if (body.taken * 2 >= body.bytes.size()) body.bytes.erase(0, std::exchange(body.taken, 0));
  if (body.left() > 0 || !body.is_whole)
    return size > 0 ? static_cast<ssize_t>(size) : ssize_t{NGHTTP2_ERR_DEFERRED};
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  if (!body.trailers.empty()) {
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const auto trailers = as_name_values(body.trailers);
    nghttp2_submit_trailer(session, id, trailers.data(), trailers.size());
  }
  return static_cast<ssize_t>(size);
}

bool is_of_a_message(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA;
}

bool ends_its_stream(const nghttp2_frame& frame) { return (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0; }

const nghttp2_option* session_options() {
  static const auto options = [] {
    nghttp2_option* made = nullptr;
    if (nghttp2_option_new(&made) != 0) throw std::bad_alloc();
    nghttp2_option_set_no_auto_window_update(made, 1);
    nghttp2_option_set_no_closed_streams(made, 1);
    // That limit goes by real time, in which a warped client's timeouts of an hour come within a second.
    nghttp2_option_set_stream_reset_rate_limit(made, std::numeric_limits<std::uint32_t>::max(), 0);
    return std::shared_ptr<nghttp2_option>(made, nghttp2_option_del);
  }();
  return options.get();
}

}  // namespace

struct Http2Session::Callbacks {
  static int tell(void* user, const auto& event) {
    auto& session = *static_cast<Http2Session*>(user);
    try {
      event(session.events_);
      return 0;
    } catch (...) {
      session.thrown_ = std::current_exception();
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static int headers_begin(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    return tell(user, [&](Events& events) { events.on_headers_begin(frame->hd.stream_id); });
  }

  static int header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t,
                    void* user) {
    return tell(user, [&](Events& events) {
      events.on_header(frame->hd.stream_id, text_of_bytes(name, name_size), text_of_bytes(value, value_size));
    });
  }

  static int data(nghttp2_session* session, std::uint8_t, StreamId id, const std::uint8_t* bytes,
                  std::size_t size, void* user) {
    // One slow stream must not hold the others up.
    nghttp2_session_consume_connection(session, size);
    return tell(user, [&](Events& events) { events.on_data(id, text_of_bytes(bytes, size)); });
  }

  static int received(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    return tell(user, [&](Events& events) {
      if (frame->hd.type == NGHTTP2_SETTINGS) events.on_settings();
      if (frame->hd.type == NGHTTP2_HEADERS)
        events.on_headers_end(frame->hd.stream_id, ends_its_stream(*frame));
      if (is_of_a_message(*frame) && ends_its_stream(*frame)) events.on_peer_end(frame->hd.stream_id);
    });
  }

  static int invalid(nghttp2_session*, const nghttp2_frame*, int error, void* user) {
    return tell(user, [&](Events& events) { events.on_invalid_frame(nghttp2_strerror(error)); });
  }

  static int framed(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    if (!is_of_a_message(*frame)) return 0;
    return tell(user,
                [&](Events& events) { events.on_framed(frame->hd.stream_id, ends_its_stream(*frame)); });
  }

  /// As with headers that are too large. The peer would otherwise wait for ever.
  static int not_framed(nghttp2_session* session, const nghttp2_frame* frame, int, void*) {
    if (is_of_a_message(*frame))
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    return 0;
  }

  static int closed(nghttp2_session*, StreamId id, std::uint32_t, void* user) {
    return tell(user, [&](Events& events) { events.on_stream_closed(id); });
  }

  static const nghttp2_session_callbacks* all() {
    static const auto callbacks = [] {
      nghttp2_session_callbacks* made = nullptr;
      if (nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc();
      nghttp2_session_callbacks_set_on_begin_headers_callback(made, headers_begin);
      nghttp2_session_callbacks_set_on_header_callback(made, header);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, data);
      nghttp2_session_callbacks_set_on_frame_recv_callback(made, received);
      nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(made, invalid);
      nghttp2_session_callbacks_set_on_frame_send_callback(made, framed);
      nghttp2_session_callbacks_set_on_frame_not_send_callback(made, not_framed);
      nghttp2_session_callbacks_set_on_stream_close_callback(made, closed);
      return std::shared_ptr<nghttp2_session_callbacks>(made, nghttp2_session_callbacks_del);
    }();
    return callbacks.get();
  }
};

Http2Session::Http2Session(Side side, Events& events) : events_(events) {
  constexpr std::int32_t connection_window = 16 << 20;
  const auto make = side == Side::server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  if (make(&session_, Callbacks::all(), this, session_options()) != 0) throw std::bad_alloc();
  const auto settings = std::to_array<nghttp2_settings_entry>(
      {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, limits::backlog_bytes},
       {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, limits::head_bytes},
       side == Side::server
           ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limits::streams_on_connection}
           : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}});
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, connection_window);
}

Http2Session::~Http2Session() { nghttp2_session_del(session_); }

void Http2Session::rethrow() {
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

std::string_view Http2Session::receive(std::string_view bytes) {
  const auto used =
      nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  rethrow();
  return used < 0 ? nghttp2_strerror(static_cast<int>(used)) : "";
}

std::string_view Http2Session::next_bytes() {
  const std::uint8_t* bytes = nullptr;
  const auto size = nghttp2_session_mem_send(session_, &bytes);
  rethrow();
  return size > 0 ? text_of_bytes(bytes, size) : "";
}

bool Http2Session::is_over() const {
  return nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0;
}

StreamId Http2Session::request(const Fields& fields, OutgoingBody* body) {
  const auto headers = as_name_values(fields);
  const nghttp2_data_provider data{{.ptr = body}, read_outgoing};
  return nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), body ? &data : nullptr,
                                nullptr);
}

void Http2Session::respond(StreamId id, const Fields& fields, OutgoingBody* body) {
  const auto headers = as_name_values(fields);
  const nghttp2_data_provider data{{.ptr = body}, read_outgoing};
  nghttp2_submit_response(session_, id, headers.data(), headers.size(), body ? &data : nullptr);
}

void Http2Session::send_interim(StreamId id, const Fields& fields) {
  const auto headers = as_name_values(fields);
  nghttp2_submit_headers(session_, NGHTTP2_FLAG_NONE, id, nullptr, headers.data(), headers.size(), nullptr);
}

void Http2Session::resume(StreamId id) { nghttp2_session_resume_data(session_, id); }

void Http2Session::reset(StreamId id, Http2Error error) {
  nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, static_cast<std::uint32_t>(error));
}

void Http2Session::consume(StreamId id, std::size_t bytes) {
  nghttp2_session_consume_stream(session_, id, bytes);
}

std::string Http2Session::goaway_frame(StreamId last) {
  // Nine bytes of a frame's head on stream 0, then the id, and NO_ERROR.
  std::array<unsigned char, 17> frame{0, 0, 8, NGHTTP2_GOAWAY};
  boost::endian::store_big_s32(&frame[9], last);
  return {frame.begin(), frame.end()};
}

void add_end_to_end_fields(Http2Session::Fields& fields, const Pairs& headers) {
  constexpr std::array<std::string_view, 5> of_connection{"Connection", "Keep-Alive", "Proxy-Connection",
                                                          "Transfer-Encoding", "Upgrade"};
  for (const auto& header : headers) {
    const auto is_named = [&](std::string_view name) { return iequals(name, header.first); };
    if (std::ranges::none_of(of_connection, is_named))
      fields.emplace_back(header.first, trimmed(header.second));
  }
}

}  // namespace brownout
