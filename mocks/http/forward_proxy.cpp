#include "mocks/http/forward_proxy.hpp"

#include <utility>

#include <fmt/format.h>

#include "mocks/http/v1/message_reader.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {
namespace {

/// Sends CONNECT, and holds back what is written until the proxy has agreed.
class ConnectTunnel final : public Stream, private StreamReader {
 public:
  ConnectTunnel(std::unique_ptr<Stream> to_proxy, const Origin& origin)
      : to_proxy_(std::move(to_proxy)),
        proxy_name_("the proxy " + authority_of(origin.via->address)),
        request_(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", authority_of(origin.address))) {
    if (!origin.via->authorization.empty())
      append_headers(request_, {{"Proxy-Authorization", origin.via->authorization}});
  }

  void start(StreamReader& reader) override {
    reader_ = &reader;
    to_proxy_->start(*this);
    to_proxy_->write(request_ + "\r\n");
  }
  void write(std::string_view bytes) override { is_open_ ? to_proxy_->write(bytes) : void(held_ += bytes); }
  std::size_t backlog() const override { return held_.size() + to_proxy_->backlog(); }
  void pause(bool paused) override { to_proxy_->pause(paused); }
  void reset() override { to_proxy_->reset(); }
  bool is_connecting() const override { return !is_open_; }

 private:
  void on_bytes(std::string_view bytes) override {
    using Found = MessageReader::Found;
    if (!reader_) return;
    if (is_open_) return reader_->on_bytes(bytes);
    // The client speaks first in every protocol that goes through, so nothing follows the proxy's head.
    std::string_view rest = unread_ += bytes;
    const Found found = answer_.read(rest);
    unread_ = std::string(rest);
    if (found == Found::nothing_yet) return;
    if (found != Found::head) return on_end(StreamEnd::unreachable, "its answer is not HTTP");
    if (answer_.head().status / 100 != 2)
      return on_end(StreamEnd::unreachable, fmt::format("it answered {}", answer_.head().status));
    is_open_ = true;
    to_proxy_->write(std::exchange(held_, {}));
    if (backlog() == 0) reader_->on_drained();
  }

  void on_end(StreamEnd how, std::string_view why) override {
    if (!reader_) return;
    const std::string reason =
        is_open_ ? std::string(why) : fmt::format("{} opened no tunnel: {}", proxy_name_, why);
    std::exchange(reader_, nullptr)->on_end(is_open_ ? how : StreamEnd::unreachable, reason);
  }

  void on_drained() override {
    if (reader_ && is_open_) reader_->on_drained();
  }

  std::unique_ptr<Stream> to_proxy_;
  std::string proxy_name_;
  std::string request_;
  StreamReader* reader_ = nullptr;
  MessageReader answer_{MessageReader::Kind::reply_to_head};
  std::string unread_;
  std::string held_;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<Stream> connect_to(Network& network, const ForwardProxy& proxy) {
  auto stream = network.connect(proxy.address);
  if (proxy.tls) stream = tls_client(std::move(stream), system_client_context(), proxy.address.host);
  return stream;
}

std::unique_ptr<Stream> connect_to(Network& network, const Origin& origin) {
  if (!origin.via) return network.connect(origin.address);
  return std::make_unique<ConnectTunnel>(connect_to(network, *origin.via), origin);
}

}  // namespace brownout
