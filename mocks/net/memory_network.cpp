#include <algorithm>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "mocks/net/network.hpp"

namespace brownout {
namespace {

/// One direction of a connection.
struct Pipe : std::enable_shared_from_this<Pipe> {
  explicit Pipe(Clock& run_clock) : clock(run_clock) {}

  void wake() {
    if (std::exchange(awake, true)) return;
    clock.at(clock.now(), [self = shared_from_this()] { self->deliver(); });
  }

  void deliver() {
    awake = false;
    if (reader && !paused && !bytes.empty()) reader->on_bytes(std::exchange(bytes, {}));
    if (reader && !paused && bytes.empty() && end) {
      const auto* why = *end == StreamEnd::unreachable ? "Connection refused" : "Connection reset by peer";
      std::exchange(reader, nullptr)->on_end(*end, *end == StreamEnd::closed ? "" : why);
    }
  }

  void finish(StreamEnd how) {
    if (!end) end = how;
    wake();
  }

  Clock& clock;
  StreamReader* reader = nullptr;
  std::string bytes;
  std::optional<StreamEnd> end;
  bool paused = false;
  bool awake = false;
  bool connecting = false;
};

class MemoryStream final : public Stream {
 public:
  MemoryStream(std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out)
      : in_(std::move(in)), out_(std::move(out)) {}
  ~MemoryStream() override {
    in_->reader = nullptr;
    out_->finish(StreamEnd::closed);
  }

  void start(StreamReader& reader) override {
    in_->reader = &reader;
    if (!in_->bytes.empty() || in_->end) in_->wake();
  }
  void write(std::string_view bytes) override {
    if (out_->end) return;
    out_->bytes += bytes;
    out_->wake();
  }
  std::size_t backlog() const override { return 0; }
  void pause(bool paused) override {
    if (std::exchange(in_->paused, paused) && !paused) in_->wake();
  }
  void reset() override { out_->finish(StreamEnd::broken); }

  bool is_connecting() const override { return out_->connecting; }

  void set_peer_connecting(bool connecting) { in_->connecting = connecting; }
  bool abandoned() const { return in_->end.has_value(); }

 private:
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
};

class MemoryListener;
using Ports = std::unordered_map<std::uint16_t, MemoryListener*>;

class MemoryListener final : public Listener {
 public:
  MemoryListener(Clock& clock, Ports& ports, std::uint16_t port, Network::Accept accept)
      : clock_(clock), ports_(ports), port_(port), accept_(std::move(accept)), admission_(clock) {
    ports_[port_] = this;
  }
  ~MemoryListener() override { ports_.erase(port_); }

  std::uint16_t port() const override { return port_; }
  void set_connect_fault(ConnectFault connect_fault) override {
    connect_fault_ = connect_fault;
    if (!waiting_.empty()) admit_soon();
  }

  bool refuses() const { return connect_fault_ == ConnectFault::refuse; }
  void queue_connect(std::unique_ptr<MemoryStream> stream) {
    stream->set_peer_connecting(true);
    waiting_.push_back(std::move(stream));
    admit_soon();
  }

 private:
  void admit_soon() {
    if (connect_fault_ == ConnectFault::blackhole) return;
    admission_.set(clock_.now(), [this] {
      for (auto& stream : std::exchange(waiting_, {})) {
        stream->set_peer_connecting(false);
        // A client that gave up while its connect hung never got to send anything.
        if (!stream->abandoned() && !refuses()) accept_(std::move(stream));
      }
    });
  }

  Clock& clock_;
  Ports& ports_;
  std::uint16_t port_;
  Network::Accept accept_;
  ConnectFault connect_fault_ = ConnectFault::none;
  std::vector<std::unique_ptr<MemoryStream>> waiting_;
  Alarm admission_;
};

class MemoryNetwork final : public Network {
 public:
  explicit MemoryNetwork(Clock& clock) : clock_(clock) {}

  std::unique_ptr<Listener> listen(const Address& address, Accept accept) override {
    std::uint16_t port = address.port;
    if (ports_.contains(port)) throw std::system_error(std::make_error_code(std::errc::address_in_use));
    while (port == 0 || ports_.contains(port)) {
      if (next_port_ == 0) throw std::system_error(std::make_error_code(std::errc::address_not_available));
      port = next_port_++;
    }
    return std::make_unique<MemoryListener>(clock_, ports_, port, std::move(accept));
  }

  std::unique_ptr<Stream> connect(const Address& address) override {
    auto up = std::make_shared<Pipe>(clock_);
    auto down = std::make_shared<Pipe>(clock_);
    const auto listener = ports_.find(address.port);
    if (listener == ports_.end() || listener->second->refuses()) {
      down->finish(StreamEnd::unreachable);
    } else {
      listener->second->queue_connect(std::make_unique<MemoryStream>(up, down));
    }
    return std::make_unique<MemoryStream>(std::move(down), std::move(up));
  }

 private:
  Clock& clock_;
  Ports ports_;
  std::uint16_t next_port_ = 1024;
};

}  // namespace

std::unique_ptr<Network> memory_network(Clock& clock) { return std::make_unique<MemoryNetwork>(clock); }

}  // namespace brownout
