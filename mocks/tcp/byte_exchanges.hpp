#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/base/clock.hpp"
#include "mocks/faults/fault_plan.hpp"
#include "mocks/http/server/request_handler.hpp"
#include "mocks/recording/recorder.hpp"
#include "mocks/subject_state.hpp"
#include "mocks/tcp/transaction.hpp"

namespace brownout {

/// What the exchanges of one connection have in common.
struct ByteConnection {
  ConnectionInfo info;
  Dialect dialect = Dialect::unknown;
  std::optional<int> last_call;  ///< that of its latest exchange
  Transaction transaction;
};

/// What a client sends for one answer, until it has that.
struct ByteExchange {
  int id = 0;  ///< 0 if it is not the subject's, or the history is full
  int call = 0;
  Duration start{};
  std::shared_ptr<SentBytes> sent;
  std::string tail;  ///< its last bytes, in which a `when_sent` may have begun
  FaultContext::Poll poll = FaultContext::Poll::none;
  const FaultRule* rule = nullptr;
  Delivery delivery;
  bool is_closed = false;
};

/// Takes the exchanges of the tcp:// upstreams through the history and the faults. It keeps none of their
/// bytes.
class ByteExchanges {
 public:
  /// Gives the call that bytes on this lane belong to, or 0.
  using CallOf = std::function<int(std::size_t lane, std::string_view bytes)>;

  ByteExchanges(const MockSpec& spec, const RunSetup& setup, Clock& clock, Recorder& recorder,
                FaultPlan& faults, SubjectState& subject, CallOf call_of)
      : spec_(spec),
        setup_(setup),
        clock_(clock),
        recorder_(recorder),
        faults_(faults),
        subject_(subject),
        call_of_(std::move(call_of)) {}

  ByteExchange open(ByteConnection& connection, const Said& said);
  /// Takes in a part, the first included. True if a fault strikes with it.
  bool add(ByteExchange& exchange, const ByteConnection& connection, const Said& said);
  /// It was sent behind one that a fault has struck, and is lost with that.
  void add_lost(ByteConnection& connection, const Said& said, const ByteExchange& struck);
  /// Its bytes are about to go on.
  void reaches_server(const ByteExchange& exchange, ByteConnection& connection);
  /// True if it is a poll that has found something, and a fault strikes that answer.
  bool answered(ByteExchange& exchange, ByteConnection& connection, const Heard& heard,
                std::string_view bytes);
  /// Its client gets an error in place of the late answer that its fault had planned.
  void refuse_after_all(ByteExchange& exchange, ServerError error);
  void crash(const ByteExchange& exchange) const;
  void close(ByteExchange& exchange, Ending ending);

  std::optional<Duration> idle_timeout(std::size_t upstream) const {
    return setup_.idle_timeout(spec_.upstreams[upstream]);
  }
  bool shares_clock(std::size_t upstream) const { return setup_.shares_clock(upstream); }
  /// A client has asked its server to tell it of what others write.
  bool has_listeners(std::size_t upstream) const { return with_listeners_.contains(upstream); }
  void server_failed(std::size_t upstream, std::string_view why);
  /// No more time is skipped in this run.
  void keep_real_time(std::size_t upstream);
  /// A server went on with an answer after time was skipped. If its client has not left, something that was
  /// sent to a server since may have prompted it.
  void spoke_after_skip(std::size_t upstream, bool client_left);

  /// By the key of its connection, how each statement is cancelled that a fault is keeping from its answer.
  std::map<std::string, std::function<void()>> slow_statements;

 private:
  const RouteSpec& route_of(std::size_t upstream) const;
  bool choose_fault(ByteExchange& exchange, const ConnectionInfo& info, const Exchange& seen,
                    FaultContext context);

  const MockSpec& spec_;
  const RunSetup& setup_;
  Clock& clock_;
  Recorder& recorder_;
  FaultPlan& faults_;
  SubjectState& subject_;
  CallOf call_of_;
  std::set<std::size_t> with_listeners_;
  Duration skipped_at_last_send_{};
  int transactions_ = 0;
  bool keeps_real_time_ = false;
};

}  // namespace brownout
