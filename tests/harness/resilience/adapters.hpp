#pragma once

#include <brownout/resilience/beast.hpp>
#include <brownout/resilience/curl.hpp>

#include "tests/harness/resilience/rig.hpp"
#include "tests/harness/resilience/scripted_server.hpp"

namespace brownout::resilience::test {

using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

inline std::string reply_of(int status, const std::string& body = "{}",
                            const std::string& type = "application/json") {
  return "HTTP/1.1 " + std::to_string(status) + " X\r\nConnection: close\r\nContent-Type: " + type +
         "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

/// An empty reply, after which the connection stays open.
inline ScriptedServer::Turn kept(int status, const std::string& header = "X: y") {
  return {"HTTP/1.1 " + std::to_string(status) + " X\r\n" + header + "\r\nContent-Length: 0\r\n\r\n",
          ScriptedServer::stays};
}

/// A port on loopback whose queue is full, so that a connect to it is never answered.
struct SilentPort {
  explicit SilentPort(const asio::ip::tcp::endpoint& at = {asio::ip::address_v4::loopback(), 0}) {
    listener.open(at.protocol());
    listener.bind(at);
    listener.listen(0);
    filler.connect(listener.local_endpoint());
  }

  std::string url() const { return "http://127.0.0.1:" + std::to_string(listener.local_endpoint().port()); }

  asio::io_context io;
  asio::ip::tcp::acceptor listener{io};
  asio::ip::tcp::socket filler{io};
};

/// Each test runs on both adapters: curl is the blocking driver's, and Beast is Asio's.
template <class Driver>
struct Adapters : testing::Test {
  template <class Under>
  static auto start(const Under& under, const HttpRequest& request) {
    if constexpr (std::is_same_v<Driver, Asio>) {
      return beast::send(under, request);
    } else {
      return curl::send(under, request);
    }
  }

  template <class T>
  T finish(T outcome) {
    return outcome;
  }

  template <class T>
  T finish(asio::awaitable<T> task) {
    std::optional<T> result;
    rig.spawn(std::move(task), result);
    rig.io.restart();
    rig.io.run();
    return std::move(result).value();
  }

  Result<HttpReply> ask(const HttpRequest& request) { return finish(start(policy, request)); }

  Result<HttpReply> send(std::vector<ScriptedServer::Turn> script, HttpRequest request = {}) {
    const ScriptedServer server(std::move(script));
    request.url.insert(0, server.url());
    Result<HttpReply> result = ask(request);
    requests = server.requests();
    return result;
  }

  /// One send for each attempt of an outer policy.
  Result<HttpReply> send_under(const Policy& outer, Effect effect, const HttpRequest& request) {
    const Operation once{effect, [&request](const Attempt& attempt) { return start(attempt, request); }};
    if constexpr (std::is_same_v<Driver, Asio>) {
      return finish(async_run(outer, once));
    } else {
      return run(outer, once);
    }
  }

  Rig rig;
  Policy policy{{.retry = {.base = 0s}}};
  std::vector<std::string> requests;
};
TYPED_TEST_SUITE(Adapters, Drivers, DriverName);

}  // namespace brownout::resilience::test
