#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/clock.hpp"
#include "mocks/faults/fault_plan.hpp"
#include "mocks/http/server/request_handler.hpp"
#include "mocks/recording/recorder.hpp"
#include "mocks/subject_state.hpp"
#include "mocks/tcp/dialogue.hpp"

namespace brownout {

/// What a client sends until the server answers.
struct ByteExchange {
  int id = 0;  ///< 0 if it is not the subject's, or the history is full
  int call = 0;
  Duration start{};
  std::string tail;  ///< its last bytes, in which a `when_sent` may have begun
  const FaultRule* rule = nullptr;
  Delivery delivery;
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

  /// `last_call` is that of the connection's exchange before this one, if it had one.
  ByteExchange open(const ConnectionInfo& info, std::optional<int> last_call, const Said& said,
                    std::string_view bytes);
  /// Takes in a piece, the first included. True if a fault strikes with it.
  bool add(ByteExchange& exchange, std::size_t upstream, const Said& said, std::string_view bytes);
  /// Its bytes are about to go on, at once or later.
  void reaches_server(const ByteExchange& exchange, std::size_t upstream);
  void crash(const ByteExchange& exchange) const;
  void close(const ByteExchange& exchange, Ending ending);

  std::optional<Duration> idle_timeout(std::size_t upstream) const {
    return setup_.idle_timeout(spec_.upstreams[upstream]);
  }
  bool shares_clock(std::size_t upstream) const { return setup_.shares_clock(upstream); }
  void server_failed(std::size_t upstream, std::string_view why);
  /// No more time is skipped in this run.
  void keep_real_time(std::size_t upstream);
  /// A server went on with an answer after time was skipped. If its client has not left, something that was
  /// sent to a server since may have prompted it.
  void spoke_after_skip(std::size_t upstream, bool client_left);

 private:
  const RouteSpec& route_of(std::size_t upstream) const;

  const MockSpec& spec_;
  const RunSetup& setup_;
  Clock& clock_;
  Recorder& recorder_;
  FaultPlan& faults_;
  SubjectState& subject_;
  CallOf call_of_;
  Duration skipped_at_last_send_{};
  bool keeps_real_time_ = false;
};

}  // namespace brownout
