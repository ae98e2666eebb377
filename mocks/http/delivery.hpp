#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

/// What follows the last byte that is sent. A connection of HTTP/1 is its only stream, so there all that end
/// a stream end the connection.
enum class Finish {
  complete,
  hang,           ///< nothing, on this stream
  cut,            ///< this stream ends before its reply has
  reset_stream,   ///< the same, and on HTTP/1 with an RST
  refuse_stream,  ///< this stream is said not to have been processed
  goaway,         ///< so are all later ones
  freeze,         ///< nothing, on any stream
  close,
  reset,
};

/// How the subject is to be ended.
struct Crash {
  std::optional<Duration>
      grace;            ///< it gets SIGTERM, and SIGKILL this much later. Without it, SIGKILL at once
  std::string process;  ///< the [process] that it strikes, if not the command or the service itself
};

/// An error of a database, in its own code.
struct ServerError {
  std::string code;
  std::string message;
  bool is_fatal = false;  ///< the connection ends with it
};

/// Gets more of a request's body as it comes, and gives what the reply is to go on with.
using Continuation = std::function<std::string(std::string_view)>;

/// What has gone out of a reply so far.
struct SentReply {
  std::size_t most_kept = 0;
  std::string kept;  ///< the beginning of its body, or of the bytes that are no HTTP
  std::uint64_t bytes = 0;
  bool has_ended = false;  ///< in the way that its protocol ends a reply

  void add(std::string_view piece) {
    kept += piece.substr(0, most_kept - kept.size());
    bytes += piece.size();
  }
};

/// How a request is answered on the wire. A fault works by changing one of these.
struct Delivery {
  std::optional<Reply> reply;
  std::string raw;                     ///< sent if there is no reply
  Duration delay{};                    ///< before the first byte
  Duration over{};                     ///< how long the body takes
  Duration silence{};                  ///< between the last byte and the `finish`
  double rate = 0;                     ///< bytes a second, if they are limited
  std::optional<double> share;         ///< of the body that is sent
  std::optional<std::uint64_t> bytes;  ///< the same as a number, which never takes in the last byte
  std::optional<std::size_t> events;   ///< how many events, or messages of gRPC, are sent
  std::string last_event;              ///< follows those
  Finish finish = Finish::complete;
  std::optional<Crash> crash;
  std::optional<ServerError> error;  ///< on a tcp:// upstream, in place of `raw`
  std::function<void()> on_sent;     ///< once all that is sent has gone
  std::shared_ptr<SentReply> sent;   ///< is kept up to date, if it is set
  Continuation goes_on;              ///< if it is set, the reply ends only when its request does

  bool fails = false;      ///< the good reply is kept from the client
  bool permanent = false;  ///< no retry can cure it
  bool tolerable = false;  ///< a client may rightly accept it

  /// How much is sent of a body of that length, unless `events` cuts it.
  std::uint64_t bytes_sent_of(std::uint64_t length) const {
    if (bytes) return std::min(*bytes, std::max<std::uint64_t>(length, 1) - 1);
    return static_cast<std::uint64_t>(share.value_or(1) * static_cast<double>(length));
  }
};

}  // namespace brownout
