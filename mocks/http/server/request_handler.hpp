#pragma once

#include <string_view>

#include "core/model/history.hpp"
#include "mocks/http/server/sender.hpp"

namespace brownout {

struct FaultRule;

/// A fault of one exchange that has struck its whole connection.
struct SharedFault {
  int exchange = 0;
  Finish finish = Finish::close;
};

/// Where a request came in.
struct ConnectionInfo {
  std::size_t upstream = 0;
  std::size_t lane = 0;
  int connection = 0;
  std::uint16_t client_port = 0;  ///< only where somebody asks for it
  bool reused = false;
  bool encrypted = false;
  const FaultRule* bad_certificate = nullptr;  ///< the fault that showed the client one
  bool timed_out = false;                  ///< it was idle for too long, and the upstream has closed its side
  const FaultRule* slow_upload = nullptr;  ///< the fault under which the request was read
  std::optional<SharedFault> struck;       ///< so the request is not processed
};

/// When a request is answered whose client may wait for the reply before it sends the rest.
struct Duplex {
  bool at_first_message = false;
  Duration after_silence = forever;
};

/// What a connection hands its requests to.
class RequestHandler {
 public:
  /// The fault that slows the link on which this request's body is about to come, if any.
  virtual const FaultRule* slow_upload(const ConnectionInfo& /*info*/, const Request& /*head_only*/) {
    return nullptr;
  }
  /// Is asked only about calls of gRPC.
  virtual Duplex duplex(const ConnectionInfo& /*info*/, const Request& /*head_only*/) { return {}; }
  virtual std::optional<Duration> idle_timeout(std::size_t /*upstream*/) const { return std::nullopt; }
  /// Writes the exchange's id to `id`, and then answers through `sender`, at once or later.
  virtual void dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                        int& id) = 0;
  /// A client left before its request was whole.
  virtual void abandoned(const ConnectionInfo& info, const Request& request, Duration start) = 0;
  /// Bytes came that could not be taken as a request.
  virtual void refused(const ConnectionInfo& info, std::string_view why) = 0;
  /// An exchange that was being answered is lost with its connection.
  virtual void caught_in(int /*id*/, const SharedFault& /*fault*/) {}
  virtual void finished(int id, Ending ending, int status, Duration at) = 0;
  /// A connection's buffers have changed in size. False if all of them together are now too large.
  virtual bool buffered(std::size_t before, std::size_t now) = 0;
  /// Whether bodies too long for memory must be kept all the same.
  virtual bool keeps_long_bodies(std::size_t upstream) const = 0;

 protected:
  ~RequestHandler() = default;
};

}  // namespace brownout
