#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/clock.hpp"
#include "mocks/http/delivery.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// Plays one Delivery onto a connection: frames the body, cuts it, and paces it.
class Sender {
 public:
  /// Whose connection it is.
  class Owner {
   public:
    /// The last byte went out at `at`. The Sender touches nothing of its own after this call.
    virtual void sent(Finish finish, Duration at) = 0;

   protected:
    ~Owner() = default;
  };

  /// Where a body comes from that is not all there yet.
  class Source {
   public:
    virtual void resume() = 0;
    /// The Sender wants no more, and must not be used again.
    virtual void detach() = 0;

   protected:
    ~Source() = default;
  };

  Sender(Owner& owner, Stream& stream, Clock& clock, const Head& request, Duration arrival);
  ~Sender();

  /// Sends a delivery whose body is whole.
  void send(Delivery delivery);

  void attach(Source& source) { source_ = &source; }
  /// Starts on a delivery whose body is to be fed.
  void begin(Delivery delivery, std::optional<std::uint64_t> length);
  void feed(std::string_view piece);
  /// The source has ended. If it broke, the client sees that too.
  void end(bool whole);
  /// The source should pause until it is told to resume.
  bool congested() const;

  /// Sends what is due. The owner calls it when the stream has drained.
  void pump();
  std::size_t unsent_bytes() const { return unsent_.size() + stream_.backlog(); }
  /// The status, once the head is on its way.
  int status_sent() const { return written_ > 0 ? status_ : 0; }

 private:
  void prepare(Delivery& delivery, std::optional<std::uint64_t> length);
  void write_head(const Reply& reply, std::optional<std::uint64_t> length);
  void take(std::string_view piece);
  std::size_t bytes_within_events(std::string_view piece);
  void frame(std::string_view piece);
  void close_body();
  std::size_t bytes_due(Duration now);
  std::size_t bytes_within_rate(Duration now);

  Owner& owner_;
  Stream& stream_;
  Clock& clock_;
  Source* source_ = nullptr;
  Alarm alarm_;
  std::string unsent_;
  std::string last_event_;
  Duration release_;  ///< when the first byte may go
  Duration over_{};
  Duration silence_{};
  Alarm link_;
  double rate_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t head_bytes_ = 0;
  std::optional<std::uint64_t> length_;
  std::optional<std::uint64_t> bytes_left_;
  std::optional<std::size_t> events_left_;
  std::optional<double> share_;
  int status_ = 0;
  int line_ends_ = 0;
  Finish finish_ = Finish::complete;
  bool head_only_;
  bool keep_alive_;
  bool knows_chunks_;
  bool chunked_ = false;
  bool begun_ = false;
  bool ended_ = false;
};

}  // namespace brownout
