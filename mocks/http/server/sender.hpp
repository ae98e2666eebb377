#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/clock.hpp"
#include "mocks/http/server/event_quota.hpp"
#include "mocks/http/server/responder.hpp"

namespace brownout {

/// Plays one Delivery onto a Responder: cuts the body, and paces it.
class Sender {
 public:
  /// Where a body comes from that is not all there yet.
  class Source {
   public:
    virtual void resume() = 0;
    /// The Sender wants no more, and must not be used again.
    virtual void detach() = 0;
    /// Of a request that `is_open`.
    virtual void more_of_request(std::string_view /*piece*/, bool /*is_last*/) {}

   protected:
    ~Source() = default;
  };

  Sender(Responder& responder, Clock& clock, const Head& request, Duration arrival);
  ~Sender();

  /// Sends a delivery whose body is whole.
  void send(Delivery delivery);

  void attach(Source& source) { source_ = &source; }
  /// Starts on a delivery whose body is to be fed.
  void begin(Delivery delivery, std::optional<std::uint64_t> length);
  void feed(std::string_view piece);
  /// The source has ended. If it broke, the client sees that too.
  void end(bool whole, Pairs trailers);
  /// The source should pause until it is told to resume.
  bool congested() const;

  /// Of a request that `is_open`.
  void more_of_request(std::string_view piece, bool is_last);

  /// Sends what is due. The connection calls it when the client has taken some.
  void pump();
  std::size_t unsent_bytes() const { return unsent_.size() + responder_.backlog(); }
  /// The status, once the head is on its way.
  int status_sent() const { return written_ > 0 ? status_ : 0; }

 private:
  void prepare(Delivery& delivery, std::optional<std::uint64_t> length);
  void take(std::string_view piece);
  bool has_enough() const { return bytes_left_ == 0 || (events_ && events_->is_spent()); }
  void take_from_file();
  void close_body();
  std::uint64_t made() const { return std::max(written_, head_bytes_) + unsent_.size(); }
  std::uint64_t bytes_due(Duration now);
  std::uint64_t bytes_within_rate(Duration now);
  void write_up_to(std::uint64_t due);

  Responder& responder_;
  Clock& clock_;
  Source* source_ = nullptr;
  Continuation goes_on_;
  std::function<void()> on_sent_;
  std::shared_ptr<SentReply> sent_;
  std::string garbage_;
  Alarm alarm_;
  std::string unsent_;                       ///< of the body
  std::shared_ptr<const std::string> file_;  ///< while more of it is to be taken
  std::string_view rest_of_file_;
  std::string last_event_;
  Pairs trailers_;
  Duration release_;  ///< when the first byte may go
  Duration over_{};
  Duration silence_{};
  Alarm link_;
  double rate_ = 0;
  std::uint64_t written_ = 0;  ///< of the head and the body
  std::uint64_t head_bytes_ = 0;
  std::optional<std::uint64_t> length_;
  std::optional<std::uint64_t> bytes_left_;
  std::optional<EventQuota> events_;
  std::optional<double> share_;
  int status_ = 0;
  Finish finish_ = Finish::complete;
  bool head_only_;
  bool begun_ = false;
  bool dripping_ = false;
  bool ended_ = false;  ///< all of the body is made
  bool end_sent_ = false;
};

}  // namespace brownout
