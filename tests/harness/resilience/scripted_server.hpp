#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <latch>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <openssl/ssl.h>

namespace brownout::resilience::test {

/// Answers each request on loopback with the next bytes of a script, whose last entry repeats.
class ScriptedServer {
 public:
  enum Then {
    closes,
    stays,       ///< for another request, or until the client closes
    starts_tls,  ///< and stays, as a proxy's tunnel
    is_deaf,     ///< it has read only the request's head, and reads no more
  };

  struct Turn {
    std::string bytes;
    Then then = closes;
  };

  struct Tls {
    std::string certificate_file;
    bool from_start = true;
    bool wants_certificate = false;  ///< the same one, from the client
  };

  explicit ScriptedServer(std::vector<Turn> script) : script_(std::move(script)) { listen(); }

  ScriptedServer(std::vector<Turn> script, const Tls& tls)
      : script_(std::move(script)), starts_secure_(tls.from_start) {
    tls_.reset(SSL_CTX_new(TLS_server_method()));
    const char* file = tls.certificate_file.c_str();
    SSL_CTX_use_certificate_chain_file(tls_.get(), file);
    SSL_CTX_use_PrivateKey_file(tls_.get(), file, SSL_FILETYPE_PEM);
    SSL_CTX_load_verify_file(tls_.get(), file);
    if (tls.wants_certificate)
      SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    listen();
  }

  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;

  ~ScriptedServer() {
    ::shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    drop_connections();
    ending_.count_down();
    for (std::thread& thread : threads_) thread.join();
    for (const int client : clients_) ::close(client);
    ::close(listener_);
  }

  const std::string& url() const { return url_; }

  std::vector<std::string> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

  std::size_t connections() const {
    const std::lock_guard lock(mutex_);
    return clients_.size();
  }

  void drop_connections() const {
    const std::lock_guard lock(mutex_);
    for (const int client : clients_) ::shutdown(client, SHUT_RDWR);
  }

 private:
  struct Client {
    bool start_tls(SSL_CTX* context) {
      tls.reset(SSL_new(context));
      return SSL_set_fd(tls.get(), socket) == 1 && SSL_accept(tls.get()) == 1;
    }

    bool read_more(std::string& text) const {
      std::array<char, 4096> piece{};
      const ssize_t size = tls ? SSL_read(tls.get(), piece.data(), piece.size())
                               : ::recv(socket, piece.data(), piece.size(), 0);
      if (size > 0) text.append(piece.data(), size);
      return size > 0;
    }

    void write(const std::string& bytes) const {
      tls ? SSL_write(tls.get(), bytes.data(), static_cast<int>(bytes.size()))
          : ::send(socket, bytes.data(), bytes.size(), 0);
    }

    int socket;
    std::unique_ptr<SSL, decltype(&SSL_free)> tls{nullptr, SSL_free};
  };

  void listen() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, any, size) != 0 || ::listen(listener_, 64) != 0 ||
        ::getsockname(listener_, any, &size) != 0)
      throw std::runtime_error("cannot listen");
    url_ = (starts_secure_ ? "https://127.0.0.1:" : "http://127.0.0.1:") +
           std::to_string(ntohs(address.sin_port));
    acceptor_ = std::thread([this] { accept(); });
  }

  void accept() {
    // Only for the server's threads, so that a client that dies of it still fails its test.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    for (int socket = 0; (socket = ::accept(listener_, nullptr, nullptr)) >= 0;) {
      const std::lock_guard lock(mutex_);
      clients_.push_back(socket);
      threads_.emplace_back([this, socket] {
        Client client{socket};
        for (bool goes_on = !starts_secure_ || client.start_tls(tls_.get()); goes_on;)
          goes_on = answer(client);
        ::shutdown(socket, SHUT_RDWR);
      });
    }
  }

  static bool is_whole(const std::string& request) {
    const std::size_t length = request.find("Content-Length: ");
    return length == std::string::npos ||
           request.size() >= request.find("\r\n\r\n") + 4 + std::stoul(request.substr(length + 16, 20));
  }

  /// False if the connection is to be closed.
  bool answer(Client& client) {
    std::string request;
    while (request.find("\r\n\r\n") == std::string::npos) {
      if (!client.read_more(request)) return false;
    }
    std::unique_lock lock(mutex_);
    const std::size_t number = requests_.size();
    requests_.emplace_back();
    lock.unlock();
    const Turn& turn = script_.at(std::min(number, script_.size() - 1));
    while (turn.then != is_deaf && !is_whole(request) && client.read_more(request)) {
    }
    lock.lock();
    requests_[number] = request;
    lock.unlock();
    client.write(turn.bytes);
    if (turn.then == is_deaf) ending_.wait();
    return turn.then == stays || (turn.then == starts_tls && client.start_tls(tls_.get()));
  }

  std::vector<Turn> script_;
  bool starts_secure_ = false;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{nullptr, SSL_CTX_free};
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::vector<int> clients_;
  std::vector<std::thread> threads_;
  std::latch ending_{1};
  std::thread acceptor_;
};

}  // namespace brownout::resilience::test
