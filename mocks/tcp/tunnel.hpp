#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "mocks/tcp/byte_exchanges.hpp"
#include "mocks/tcp/flow.hpp"

namespace brownout {

/// A client's connection to a tcp:// upstream, and ours to the real server. It plays a fault's delivery
/// between them, and keeps time from being skipped while the server works.
class Tunnel {
 public:
  using Connect = std::function<std::unique_ptr<Stream>()>;

  /// `on_closed` is called last, and is to destroy the Tunnel.
  Tunnel(std::unique_ptr<Stream> client, Connect to_server, const ConnectionInfo& info,
         ByteExchanges& exchanges, Clock& clock, std::function<void()> on_closed);
  ~Tunnel();

  std::size_t upstream() const { return connection_.info.upstream; }
  /// The server has finished with all that a client left behind.
  bool is_settled() const { return !server_ || (!client_has_ended_ && !to_server_.has_waiting()); }
  /// Closes it now if it is idle, and otherwise after its answer.
  void retire();
  /// The run is over: the exchanges that are still open are recorded as such.
  void give_up() { close_exchanges(Ending::open); }
  /// True if it is idle, and can now outlive its exchanges. It must join another run before it reads again.
  bool leave_run();
  void join_run(int number, ByteExchanges& exchanges, std::function<void()> on_closed);
  /// It is of an earlier run, and has carried nothing in this one.
  bool is_dormant() const { return is_dormant_; }

 private:
  class Side final : public StreamReader {
   public:
    Side(Tunnel& tunnel, bool is_client) : tunnel_(tunnel), is_client_(is_client) {}

    void on_bytes(std::string_view bytes) override;
    void on_end(StreamEnd how, std::string_view why) override;
    void on_drained() override;
    bool outlives_half_close() const override { return is_client_; }

   private:
    Tunnel& tunnel_;
    bool is_client_;
  };
  struct Unread final : StreamReader {
    void on_bytes(std::string_view) override {}
    void on_end(StreamEnd, std::string_view) override {}
  };

  /// Something that the server has been sent, and has yet to answer.
  struct Owed {
    std::shared_ptr<ByteExchange> exchange;  ///< null for a question of our own
    int answers = 0;
    bool blocks = false;
    /// If it is set, the answer goes here and not to the client.
    std::function<void(const Heard&)> takes_answer;
  };

  void client_sent(std::string_view bytes);
  void fall_back_if_lost();
  void forward();
  void send(const std::shared_ptr<ByteExchange>& exchange, const Said& said);
  void ask(std::string_view question, std::function<void(const Heard&)> takes_answer);
  void end_wait_in_time(Duration longest);
  void server_sent(std::string_view bytes);
  void take_answer(std::string_view piece, const std::optional<Heard>& heard);
  void client_ended(StreamEnd how);
  void server_ended(StreamEnd how, std::string_view why);
  void close_exchanges(Ending ending);
  void drop_client(bool with_reset);
  void wait_for_server();
  void wait_for_silence(Duration length);
  void watch_idleness();
  bool is_busy() const;
  bool server_may_be_working() const;
  bool lives_in_real_time() const { return !exchanges_->shares_clock(upstream()); }
  /// Follows every event: ends what is over, and holds or releases the clock.
  void move_on();

  // In tunnel_faults.cpp.
  void begin_fault(const Said& said);
  void slow_down(const Said& said, Duration timeout);
  void play(const Said& said);
  void refuse(const Said& said);
  void strike();
  void end_fault(Ending ending);
  void at(Duration moment, std::function<void()> act);

  std::unique_ptr<Stream> client_;
  Connect connect_;
  std::unique_ptr<Stream> server_ = connect_();
  Unread unread_;
  std::unique_ptr<Stream> errand_;  ///< a further connection, for what this one cannot say while it waits
  ByteConnection connection_;
  ByteExchanges* exchanges_;
  Clock& clock_;
  std::function<void()> on_closed_;
  Side client_side_{*this, true};
  Side server_side_{*this, false};
  Flow to_server_;
  Flow to_client_;
  Alarm patience_{clock_};
  Alarm silence_{clock_};
  Alarm late_strike_{clock_};
  Alarm end_of_wait_{clock_};
  Alarm idle_{clock_};
  Alarm closing_{clock_};
  std::unique_ptr<Dialogue> dialogue_;
  std::deque<Said>
      unsent_;  ///< a fault strikes only when all before it is answered, and holds up what follows
  std::size_t unsent_bytes_ = 0;
  std::deque<Owed> owed_;
  std::shared_ptr<ByteExchange> latest_;  ///< while more of it may come
  std::shared_ptr<ByteExchange> struck_;  ///< until its client has its answer
  std::string answer_;                    ///< to a poll, until that is whole
  std::optional<std::string> name_;       ///< by which the server knows this connection
  Duration last_sent_{};
  std::optional<Duration> skipped_at_last_answer_;
  enum class Stage {
    waits_its_turn,
    waits_for_timeout,
    under_way,
    is_refused
  } stage_ = Stage::waits_its_turn;
  bool is_silent_ = false;          ///< it has said nothing for long enough to be taken for idle
  bool strikes_when_done_ = false;  ///< a fault waits for the server to carry the exchange out
  bool client_has_ended_ = false;
  bool server_was_told_ = false;  ///< of that
  bool server_broke_ = false;
  bool is_retired_ = false;
  bool is_dormant_ = false;
  bool holds_clock_ = false;
  bool awaits_server_ = false;
};

}  // namespace brownout
