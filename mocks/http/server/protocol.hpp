#pragma once

#include <functional>

#include "mocks/http/server/request_handler.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// A connection that a server has accepted.
struct Accepted {
  std::unique_ptr<Stream> stream;
  ConnectionInfo info;
  RequestHandler* handler;
  Clock& clock;
  std::function<void()> on_closed;  ///< is called last, and destroys all this

  void close() const {
    const auto outliving = on_closed;
    outliving();
  }
};

/// The server's side of a connection, in one version of HTTP.
class ServerProtocol : public StreamReader {
 public:
  virtual ~ServerProtocol() = default;

  /// Closes it now if it is idle, and otherwise after its replies.
  virtual void retire() = 0;
  /// The run is over: a request that is still held is recorded as such.
  virtual void give_up() = 0;
  /// If it is sound and only waits for a request, it lets go of all that belongs to this run, and says so.
  virtual bool leave_run() = 0;
};

/// `spools`: what does not fit in memory goes to a file.
void add_to_body(Request& request, std::string_view piece, bool spools);

/// When a slow link could have carried what has come of a request's body.
Duration carried_by(const FaultRule& slow_upload, const Request& request, Duration start);

}  // namespace brownout
