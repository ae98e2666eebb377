#include <netinet/in.h>
#include <sys/socket.h>

#include <system_error>
#include <utility>
#include <vector>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <fmt/format.h>

#include "mocks/net/network.hpp"

namespace brownout {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using Acceptor = asio::basic_socket_acceptor<tcp, asio::io_context::executor_type>;

/// A socket and its buffers, kept alive by its pending operations after its Stream is gone.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  explicit Channel(Socket socket) : socket_(std::move(socket)) {}

  void open() {
    error_code ignored;
    std::ignore = socket_.non_blocking(true, ignored);
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    open_ = true;
    if (!unsent_.empty()) flush_later();
    if (unsent_.empty() && finished_) send_fin();
    read();
  }

  void connect(const Address& address) {
    const auto connected = [self = shared_from_this()](error_code error, const auto&...) {
      if (error || self->released_) return self->end(StreamEnd::unreachable, error);
      self->open();
    };
    error_code not_numeric;
    const auto ip = asio::ip::make_address(address.host, not_numeric);
    if (!not_numeric) return socket_.async_connect({ip, address.port}, connected);
    auto resolver = std::make_shared<tcp::resolver>(socket_.get_executor());
    resolver->async_resolve(address.host, std::to_string(address.port),
                            [this, resolver, connected](error_code error, const auto& found) {
                              if (error || released_) return connected(error);
                              asio::async_connect(socket_, found, connected);
                            });
  }

  void start(StreamReader& reader) {
    reader_ = &reader;
    read();
  }

  void write(std::string_view bytes) {
    if (ended_) return;
    if (open_ && unsent_.empty()) {
      bytes.remove_prefix(send(bytes));
      if (!bytes.empty()) flush_later();
    }
    unsent_ += bytes;
  }

  std::size_t backlog() const { return unsent_.size() - sent_; }
  bool is_open() const { return open_; }
  std::uint16_t peer_port() const {
    error_code ignored;
    return socket_.remote_endpoint(ignored).port();
  }

  void pause(bool paused) {
    paused_ = paused;
    read();
  }

  void finish_sending() {
    finished_ = true;
    if (open_ && !ended_ && unsent_.empty()) send_fin();
  }

  /// A socket that was closed answers any data with an RST, which on loopback is here when `send` returns. An
  /// urgent byte is no part of the stream, so a peer that still reads never sees it.
  bool peer_still_reads() {
    error_code error;
    if (!socket_.remote_endpoint(error).address().is_loopback() || error) return false;
    std::ignore = socket_.send(asio::buffer(" ", 1), Socket::message_out_of_band, error);
    if (!error) std::ignore = socket_.remote_endpoint(error);
    return !error;
  }

  void read_in_pieces_of(std::size_t bytes) {
    if (!reading_) buffer_.resize(bytes);
  }

  void reset() {
    error_code ignored;
    std::ignore = socket_.set_option(asio::socket_base::linger(true, 0), ignored);
    reader_ = nullptr;
    close();
  }

  /// Closing with unread bytes would send an RST that can overtake the reply, so this sends a FIN and
  /// reads on until the peer closes too.
  void release() {
    reader_ = nullptr;
    released_ = true;
    paused_ = false;
    if (!open_ || ended_) return close();
    finish_sending();
    read();
  }

 private:
  void read() {
    if (reading_ || paused_ || !open_ || ended_ || (!reader_ && !released_)) return;
    reading_ = true;
    socket_.async_read_some(
        asio::buffer(buffer_),
        [self = shared_from_this()](error_code error, std::size_t size) { self->received(error, size); });
  }

  void received(error_code error, std::size_t size) {
    constexpr std::size_t largest_buffer = 64 << 10;
    constexpr std::size_t most_discarded = 16 << 20;
    if (error == asio::error::eof && reader_ && reader_->outlives_half_close())
      return reader_->on_end(StreamEnd::closed, "");
    if (error) return end(error == asio::error::eof ? StreamEnd::closed : StreamEnd::broken, error);
    if (reader_) {
      reader_->on_bytes({buffer_.data(), size});
    } else {
      discarded_ += size;
    }
    if (discarded_ > most_discarded) return close();
    // Most connections carry small requests and may hang by the thousand, so a buffer has to earn its size.
    if (size == buffer_.size() && size < largest_buffer) buffer_.resize(size * 4);
    reading_ = false;
    read();
  }

  /// A failed write counts as sent: the read that is pending reports the failure.
  std::size_t send(std::string_view bytes) {
    error_code error;
    const auto size = socket_.write_some(asio::buffer(bytes.data(), bytes.size()), error);
    return error && error != asio::error::would_block ? bytes.size() : size;
  }

  void flush_later() {
    socket_.async_wait(Socket::wait_write, [self = shared_from_this()](error_code error) {
      if (!error && !self->ended_) self->flush();
    });
  }

  void flush() {
    sent_ += send(std::string_view(unsent_).substr(sent_));
    if (sent_ * 2 >= unsent_.size()) unsent_.erase(0, std::exchange(sent_, 0));
    if (!unsent_.empty()) return flush_later();
    unsent_.shrink_to_fit();
    if (finished_) send_fin();
    if (reader_) reader_->on_drained();
  }

  void send_fin() {
    error_code ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
  }

  void end(StreamEnd how, error_code error) {
    close();
    if (reader_)
      std::exchange(reader_, nullptr)->on_end(how, how == StreamEnd::closed ? "" : error.message());
  }

  void close() {
    ended_ = true;
    // Its cancelled operations keep it alive until their turn, and thousands may end at once.
    std::string().swap(unsent_);
    sent_ = 0;
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

  Socket socket_;
  StreamReader* reader_ = nullptr;
  std::vector<char> buffer_ = std::vector<char>(256);
  std::string unsent_;
  std::size_t sent_ = 0;
  std::size_t discarded_ = 0;
  bool open_ = false;
  bool reading_ = false;
  bool paused_ = false;
  bool released_ = false;
  bool finished_ = false;  ///< a FIN is to follow the last byte
  bool ended_ = false;
};

class TcpStream final : public Stream {
 public:
  explicit TcpStream(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory can throw here
  ~TcpStream() override { channel_->release(); }

  void start(StreamReader& reader) override { channel_->start(reader); }
  void write(std::string_view bytes) override { channel_->write(bytes); }
  std::size_t backlog() const override { return channel_->backlog(); }
  void pause(bool paused) override { channel_->pause(paused); }
  void reset() override { channel_->reset(); }
  bool is_connecting() const override { return !channel_->is_open(); }
  bool finish_sending() override {
    channel_->finish_sending();
    return true;
  }
  std::uint16_t peer_port() const override { return channel_->peer_port(); }
  bool peer_still_reads() override { return channel_->peer_still_reads(); }
  void read_in_pieces_of(std::size_t bytes) override { channel_->read_in_pieces_of(bytes); }

 private:
  std::shared_ptr<Channel> channel_;
};

void require(const error_code& error, const tcp::endpoint& where) {
  if (!error) return;
  throw std::system_error(error.value(), std::generic_category(),
                          fmt::format("cannot listen on {}:{}", where.address().to_string(), where.port()));
}

class TcpListener final : public Listener {
 public:
  TcpListener(asio::io_context& io, const Address& address, Network::Accept accept)
      : placeholder_(io.get_executor()), acceptor_(io.get_executor()), accept_(std::move(accept)) {
    error_code error;
    where_ = {asio::ip::make_address(address.host, error), address.port};
    require(error, where_);
    bind(placeholder_);
    where_ = placeholder_.local_endpoint();
    listen();
  }
  ~TcpListener() override { stop_listening(); }

  std::uint16_t port() const override { return where_.port(); }

  void set_connect_fault(ConnectFault connect_fault) override {
    if (connect_fault == ConnectFault::refuse) return stop_listening();
    if (!acceptor_.is_open()) listen();
    // No client sends with the greatest time to live, so asking for it leaves every SYN unanswered, as a
    // dead host does. Unlike a packet filter it needs no privilege.
    const int least_hops = connect_fault == ConnectFault::blackhole ? 255 : 0;
    const bool v4 = where_.address().is_v4();
    if (setsockopt(acceptor_.native_handle(), v4 ? IPPROTO_IP : IPPROTO_IPV6,
                   v4 ? IP_MINTTL : IPV6_MINHOPCOUNT, &least_hops, sizeof least_hops) != 0) {
      require({errno, boost::system::generic_category()}, where_);
    }
  }

 private:
  void bind(Acceptor& socket) {
    error_code error;
    require(socket.open(where_.protocol(), error), where_);
    require(socket.set_option(Acceptor::reuse_address(true), error), where_);
    require(socket.bind(where_, error), where_);
  }

  void listen() {
    bind(acceptor_);
    error_code error;
    require(acceptor_.listen(Acceptor::max_listen_connections, error), where_);
    listening_ = std::make_shared<bool>();
    accept_next();
  }

  void stop_listening() {
    listening_.reset();
    if (!acceptor_.is_open()) return;
    // A process that another run is starting may hold a copy of the descriptor for a moment.
    ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
    error_code ignored;
    std::ignore = acceptor_.close(ignored);
  }

  void accept_next() {
    acceptor_.async_accept([this, listening = std::weak_ptr(listening_)](error_code error, Socket socket) {
      if (listening.expired()) return;
      if (error)
        throw std::system_error(error.value(), std::generic_category(), "cannot accept a connection");
      auto channel = std::make_shared<Channel>(std::move(socket));
      channel->open();
      accept_next();
      accept_(std::make_unique<TcpStream>(std::move(channel)));
    });
  }

  tcp::endpoint where_;
  /// Bound but never listening: it keeps the port from others while connections are refused.
  Acceptor placeholder_;
  Acceptor acceptor_;
  Network::Accept accept_;
  std::shared_ptr<bool> listening_;
};

class TcpNetwork final : public Network {
 public:
  explicit TcpNetwork(asio::io_context& io) : io_(io) {}

  std::unique_ptr<Listener> listen(const Address& address, Accept accept) override {
    return std::make_unique<TcpListener>(io_, address, std::move(accept));
  }

  std::unique_ptr<Stream> connect(const Address& address) override {
    auto channel = std::make_shared<Channel>(Socket(io_.get_executor()));
    channel->connect(address);
    return std::make_unique<TcpStream>(std::move(channel));
  }

 private:
  asio::io_context& io_;
};

}  // namespace

std::unique_ptr<Network> tcp_network(asio::io_context& io) { return std::make_unique<TcpNetwork>(io); }

}  // namespace brownout
