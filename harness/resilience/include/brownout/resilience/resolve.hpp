#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <brownout/resilience/asio.hpp>
#include <brownout/resilience/detail/name_lookup.hpp>

namespace brownout::resilience {

/// Looks up a host. Unlike Asio's resolver, it ends at once when it is cancelled, so a timeout holds. Throws
/// a Failure, which is transient, if the host is not found.
inline boost::asio::awaitable<std::vector<boost::asio::ip::tcp::endpoint>> async_resolve(std::string host,
                                                                                         std::string port) {
  const boost::asio::any_io_executor executor = co_await boost::asio::this_coro::executor;
  const detail::NameLookup lookup(host, port);
  boost::asio::posix::stream_descriptor ended(executor, lookup.open_signal());
  co_await ended.async_wait(boost::asio::posix::stream_descriptor::wait_read, boost::asio::use_awaitable);
  std::vector<boost::asio::ip::tcp::endpoint> endpoints;
  for (const std::string& address : lookup.addresses().value()) {
    boost::asio::ip::tcp::endpoint& endpoint = endpoints.emplace_back();
    endpoint.resize(address.size());
    std::memcpy(endpoint.data(), address.data(), address.size());
  }
  co_return endpoints;
}

}  // namespace brownout::resilience
