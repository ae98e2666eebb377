#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/clock.hpp"

namespace boost::asio {
class io_context;
}

// Byte streams, over TCP or in memory. Upstreams and clients are written once, against these.
namespace brownout {

enum class StreamEnd { closed, broken, unreachable };

/// Is told what happens to a stream, never from within a call to that stream. It may destroy the stream.
class StreamReader {
 public:
  virtual void on_bytes(std::string_view bytes) = 0;
  virtual void on_end(StreamEnd how, std::string_view why) = 0;
  /// To a client that offered HTTP/2: the handshake of TLS is over.
  virtual void on_secured(bool /*agreed_on_http2*/) {}
  /// What could not be sent at once has been sent.
  virtual void on_drained() {}
  /// Whether it may go on writing once the peer has closed its own side.
  virtual bool outlives_half_close() const { return false; }

 protected:
  ~StreamReader() = default;
};

/// Destroying a stream sends what is left and then closes it cleanly.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void start(StreamReader& reader) = 0;
  virtual void write(std::string_view bytes) = 0;
  virtual std::size_t backlog() const = 0;
  virtual void pause(bool paused) = 0;
  /// Ends it at once with an RST.
  virtual void reset() = 0;
  /// Sends what is left and then a FIN, and reads on. False unless it is TCP.
  virtual bool finish_sending() { return false; }
  /// After the peer's FIN: whether it has only closed its own side, and is known to be there still.
  virtual bool peer_still_reads() { return false; }
  /// What the peer writes at once then comes in one piece, up to this size.
  virtual void read_in_pieces_of(std::size_t /*bytes*/) {}
  /// 0 unless it is TCP.
  virtual std::uint16_t peer_port() const { return 0; }
  virtual bool is_encrypted() const { return false; }
  /// Until it is connected, nothing that was written has left.
  virtual bool is_connecting() const { return false; }
};

/// What a client meets when it connects. `detector` takes the place of a refusal, to show whether anyone
/// comes.
enum class ConnectFault {
  none,
  refuse,
  blackhole,
  detector,
  expired_certificate,
  wrong_name,
  untrusted_certificate,
  name_not_found,
  name_server_fails,
  name_server_is_silent
};

/// Keeps its port for as long as it lives, also while it refuses.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual std::uint16_t port() const = 0;
  virtual void set_connect_fault(ConnectFault connect_fault) = 0;
};

struct Address {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;
};

class Network {
 public:
  using Accept = std::function<void(std::unique_ptr<Stream>)>;

  virtual ~Network() = default;

  /// Port 0 is any free one. Throws std::system_error.
  virtual std::unique_ptr<Listener> listen(const Address& address, Accept accept) = 0;
  /// The stream takes writes at once. If the connection cannot be made, it ends as `unreachable`.
  virtual std::unique_ptr<Stream> connect(const Address& address) = 0;
};

std::unique_ptr<Network> tcp_network(boost::asio::io_context& io);

/// Delivers through the clock's alarms and in no time, so a run on the virtual clock is exact.
std::unique_ptr<Network> memory_network(Clock& clock);

}  // namespace brownout
