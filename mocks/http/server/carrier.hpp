#pragma once

#include <functional>
#include <list>

#include "mocks/http/server/request_handler.hpp"

namespace brownout {

/// A request that came within another: a message of a batch, or of a WebSocket. It meets faults and is an
/// exchange like any other, but its reply goes to its Carrier.
class CarriedRequest final : private Responder {
 public:
  CarriedRequest(Clock& clock, std::function<void()> on_news)
      : on_news_(std::move(on_news)), sender_(*this, clock, {}, clock.now()) {}

  int status() const { return sender_.status_sent(); }
  /// Its reply came to an end, and was HTTP.
  bool is_whole() const { return ending == Finish::complete && status() != 0; }

  Pairs headers;
  std::string body;  ///< as far as it has come
  std::optional<Finish> ending;

 private:
  friend class Carrier;

  std::size_t set_head(const Reply& reply, std::optional<std::uint64_t> length) override;
  void set_garbage(std::string_view /*bytes*/) override {}
  void send_head(std::size_t /*bytes*/) override {}
  void send_data(std::string_view piece) override { body += piece; }
  void send_end(const Pairs& /*trailers*/) override {}
  void flush() override { on_news_(); }
  std::size_t backlog() const override { return 0; }
  void finish(Finish how, Duration at) override;

  std::function<void()> on_news_;
  Sender sender_;
  int exchange_ = 0;
};

/// Holds a reply open and sends on it as time goes by, until it ends that or the client leaves.
class Carrier : private Sender::Source {
 public:
  struct Setup {
    Clock& clock;
    Sender& sender;
    RequestHandler& handler;
    ConnectionInfo info;
    std::function<void(Carrier*)> on_end;  ///< is called from the event loop, and is to destroy it
  };

  Carrier(const Carrier&) = delete;
  Carrier& operator=(const Carrier&) = delete;
  virtual ~Carrier() = default;

 protected:
  using Carried = std::list<CarriedRequest>;

  explicit Carrier(const Setup& setup);

  /// Null once the reply is over.
  Sender* sender() const { return sender_; }
  Clock& clock() const { return setup_.clock; }
  /// Those that are not settled, in the order in which they came.
  Carried& carried() { return carried_; }
  void carry(Head head, const std::string& body);
  /// Ends its exchange: the client has got its reply, or has not.
  void settle(Carried::iterator request, Ending ending);

  /// More has come of some carried request's reply. It is called from the event loop.
  virtual void pass_on_replies() {}
  void more_of_request(std::string_view /*piece*/, bool /*is_last*/) override {}

 private:
  void resume() override {}
  void detach() override;
  void wake();

  Setup setup_;
  Sender* sender_;
  Carried carried_;
  Alarm wake_;
};

}  // namespace brownout
