#pragma once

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
  /// `on_closed` is called last, and is to destroy the Tunnel.
  Tunnel(std::unique_ptr<Stream> client, std::unique_ptr<Stream> server, const ConnectionInfo& info,
         ByteExchanges& exchanges, Clock& clock, std::function<void()> on_closed);
  ~Tunnel();

  std::size_t upstream() const { return info_.upstream; }
  /// The server has finished with all that a client left behind.
  bool is_settled() const { return !server_ || (!client_has_ended_ && !to_server_.has_waiting()); }
  /// Closes it now if it is idle, and otherwise after its answer.
  void retire();
  /// The run is over: an exchange that is still open is recorded as such.
  void give_up() { close_exchange(Ending::open); }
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

  void client_sent(std::string_view bytes);
  void server_sent(std::string_view bytes);
  void client_ended(StreamEnd how);
  void server_ended(StreamEnd how, std::string_view why);
  void begin_fault();
  void strike();
  void passed_to_server();
  void close_exchange(Ending ending);
  void drop_client(bool with_reset);
  void wait_for_server();
  void watch_idleness();
  bool server_may_be_working() const;
  bool lives_in_real_time() const { return !exchanges_->shares_clock(info_.upstream); }
  /// Follows every event: ends what is over, and holds or releases the clock.
  void move_on();

  std::unique_ptr<Stream> client_;
  std::unique_ptr<Stream> server_;
  ConnectionInfo info_;
  ByteExchanges* exchanges_;
  Clock& clock_;
  std::function<void()> on_closed_;
  Side client_side_{*this, true};
  Side server_side_{*this, false};
  Flow to_server_;
  Flow to_client_;
  Alarm patience_;
  Alarm silence_;
  Alarm late_strike_;
  Alarm idle_;
  Alarm closing_;
  std::unique_ptr<Dialogue> dialogue_;
  std::optional<ByteExchange> exchange_;
  std::optional<int> last_call_;
  Duration last_sent_{};
  std::optional<Duration> skipped_at_last_answer_;
  bool is_asked_ = false;           ///< the server has bytes that it has not begun to answer
  bool is_silent_ = false;          ///< it has said nothing for long enough to be taken for idle
  bool strikes_when_done_ = false;  ///< a fault waits for the server to carry the exchange out
  bool client_has_ended_ = false;
  bool server_was_told_ = false;  ///< of that
  bool server_broke_ = false;
  bool is_retired_ = false;
  bool is_dormant_ = false;
  bool holds_clock_ = false;
};

}  // namespace brownout
