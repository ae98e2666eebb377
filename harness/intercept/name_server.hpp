#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/clocks/run_clock.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// A DNS server on loopback, for one run's subject.
class NameServer {
 public:
  struct Answer {
    std::vector<IpAddress> addresses;  ///< with none, there is no such name
    ConnectFault fault = ConnectFault::none;
  };
  /// Gets a name in lower case.
  using LookUp = std::function<Answer(const std::string& name)>;

  NameServer(boost::asio::io_context& io, LookUp look_up);
  ~NameServer();

  std::uint16_t port() const;

 private:
  class Socket;
  std::shared_ptr<Socket> socket_;
};

/// The reply to one query, or nothing if that is no query or gets no reply.
std::string answer_query(std::string_view query, const NameServer::LookUp& look_up);

}  // namespace brownout
