#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace brownout::resilience::test {

/// Answers each connection on loopback with the next bytes of a script, whose last entry repeats.
class ScriptedServer {
 public:
  struct Turn {
    std::string bytes;
    bool then_hangs = false;  ///< until the client closes
  };

  explicit ScriptedServer(std::vector<Turn> script) : script_(std::move(script)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, any, size) != 0 || ::listen(listener_, 16) != 0 ||
        ::getsockname(listener_, any, &size) != 0)
      throw std::runtime_error("cannot listen");
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;

  ~ScriptedServer() {
    ::shutdown(listener_, SHUT_RDWR);
    thread_.join();
    ::close(listener_);
  }

  const std::string& url() const { return url_; }

  std::vector<std::string> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  static bool read_more(int client, std::string& text) {
    std::array<char, 4096> piece{};
    const ssize_t size = ::recv(client, piece.data(), piece.size(), 0);
    if (size > 0) text.append(piece.data(), size);
    return size > 0;
  }

  static bool is_whole(const std::string& request) {
    const std::size_t end = request.find("\r\n\r\n");
    const std::size_t length = request.find("Content-Length: ");
    if (end == std::string::npos || length == std::string::npos) return end != std::string::npos;
    return request.size() >= end + 4 + std::stoul(request.substr(length + 16));
  }

  void serve() {
    for (std::size_t served = 0;; ++served) {
      const int client = ::accept(listener_, nullptr, nullptr);
      if (client < 0) return;
      std::string request;
      while (!is_whole(request) && read_more(client, request)) {
      }
      {
        const std::lock_guard lock(mutex_);
        requests_.push_back(request);
      }
      const Turn& turn = script_.at(std::min(served, script_.size() - 1));
      ::send(client, turn.bytes.data(), turn.bytes.size(), MSG_NOSIGNAL);
      while (turn.then_hangs && read_more(client, request)) {
      }
      ::close(client);
    }
  }

  std::vector<Turn> script_;
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace brownout::resilience::test
