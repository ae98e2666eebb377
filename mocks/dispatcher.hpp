#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "mocks/apis/models/model_request.hpp"
#include "mocks/faults/fault_plan.hpp"
#include "mocks/good_replies.hpp"
#include "mocks/http/server/request_handler.hpp"
#include "mocks/ledger/ledger.hpp"
#include "mocks/proxy/real_waits.hpp"
#include "mocks/proxy/relay.hpp"
#include "mocks/recording/body_hashes.hpp"
#include "mocks/recording/recorder.hpp"
#include "mocks/routing/router.hpp"
#include "mocks/run_setup.hpp"
#include "mocks/subject_state.hpp"

namespace brownout {

/// Takes each request through routing, the history, the faults and the ledger, to its answer.
class Dispatcher final : public RequestHandler {
 public:
  /// What only the run knows.
  struct RunLookups {
    /// The call that a request on this lane belongs to, or 0.
    std::function<int(std::size_t lane, const std::string& ref, const Request& request)> call_of;
    /// The value of {{NAME.url}}, {{call}} or {{unique}}.
    std::function<std::optional<std::string>(std::size_t lane, int call, std::string_view name)> value_of;
  };

  Dispatcher(const MockSpec& spec, const RunSetup& setup, Clock& clock, Network& network, Recorder& recorder,
             FaultPlan& faults, SubjectState& subject, std::uint64_t seed, RunLookups lookups);

  void dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                int& id) override;
  const FaultRule* slow_upload(const ConnectionInfo& info, const Request& head_only) override;
  Duplex duplex(const ConnectionInfo& info, const Request& head_only) override;
  std::optional<Duration> idle_timeout(std::size_t upstream) const override {
    return setup_.idle_timeout(spec_.upstreams[upstream]);
  }
  void abandoned(const ConnectionInfo& info, const Request& request, Duration start) override;
  void refused(const ConnectionInfo& info, std::string_view why) override;
  void caught_in(int id, const SharedFault& fault) override;
  void finished(int id, Ending ending, int status, Duration at) override;
  bool buffered(std::size_t before, std::size_t now) override;
  bool keeps_long_bodies(std::size_t upstream) const override {
    const Api* api = spec_.upstreams[upstream].api;
    return passes_on(upstream) || (api && api->stores_bodies());
  }

  /// No commit is still on its way, here or at a real server.
  bool settled() const {
    return ledger_.settled() &&
           std::ranges::all_of(forwards_, [](const Forward& one) { return one.relay->is_open_ended(); });
  }
  /// The subject's job is run again.
  void begin_rerun() { good_replies_.begin_rerun(); }
  /// Mistakes in the scenario that only a request could bring out.
  std::vector<std::string> errors() const;

 private:
  /// One request on its way through.
  struct PendingRequest {
    ConnectionInfo info;
    const ParsedRequest& parsed;
    int exchange = 0;
    const FaultRule* rule = nullptr;
    std::uint64_t id = 0;  ///< for {{id}}
    const FaultRule* slow_link = nullptr;
    std::optional<ModelRequest> model;

    Needs needs() const { return rule ? rule->fault->needs() : Needs::head; }
    std::optional<Duration> commit() const { return rule ? rule->commit : Duration::zero(); }
  };
  struct Forward {
    Forward(Request copy, const PendingRequest& original);
    Reply decoded(Reply real) const;

    Request request;
    ParsedRequest parsed;
    PendingRequest pending;
    Origin origin;
    std::optional<BodyHashes> hashes;
    std::optional<Relay> relay;
  };

  /// What is kept of an upstream that has an `api`.
  struct ApiState {
    std::vector<const RouteSpec*> routes;
    ApiMemory memory;
  };

  bool passes_on(std::size_t upstream) const { return spec_.upstreams[upstream].proxy.has_value(); }
  ApiRequest for_api(std::size_t upstream, const ParsedRequest& parsed, int call, std::uint64_t id);
  ApiRequest for_api(const PendingRequest& pending);
  bool answers_control_message(const ConnectionInfo& info, const ParsedRequest& parsed, Sender& sender);
  bool unpacks(const ConnectionInfo& info, const ParsedRequest& parsed, Sender& sender);
  Carrier::Setup setup_for_carrier(const ConnectionInfo& info, Sender& sender);
  void keep(std::unique_ptr<Carrier> carrier);
  void send(const PendingRequest& pending, Delivery delivery, Sender& sender);
  void read_conversation(PendingRequest& pending);
  void route(std::size_t upstream, ParsedRequest& parsed);
  Exchange& enter(const ConnectionInfo& info, ParsedRequest& parsed, Duration start);
  Lookup lookup_for(const PendingRequest& pending);
  FaultContext context_of(const PendingRequest& pending);
  std::optional<Delivery> turned_away(const PendingRequest& pending);
  void choose_faults(PendingRequest& pending, const FaultContext& context);
  Delivery good_delivery(const PendingRequest& pending, const FaultContext& context);
  Continuation conversation(const PendingRequest& pending);
  void plan_crash(Delivery& delivery, int call, Duration moment);
  void crash_at(Duration moment, int call, const Crash& crash);
  Delivery shaped(const PendingRequest& pending, Delivery good, FaultContext& context);
  Delivery planned(const PendingRequest& pending, Delivery delivery);
  Delivery not_found(const PendingRequest& pending);
  Origin origin_for(const PendingRequest& pending) const;
  void pass_on(const PendingRequest& pending, Sender* sender);
  Delivery shape_real_reply(const Forward& forward, Reply real, bool has_body);
  void note_real_reply(Forward& forward, const Reply& real);

  const MockSpec& spec_;
  const RunSetup& setup_;
  Clock& clock_;
  RealServers real_servers_;
  Recorder& recorder_;
  FaultPlan& faults_;
  SubjectState& subject_;
  RunLookups lookups_;
  Router router_;
  Ledger ledger_;
  Random ids_;
  GoodReplies good_replies_{recorder_, ledger_};
  std::vector<ApiState> apis_;  ///< by upstream
  std::list<Alarm> crashes_;
  std::list<Forward> forwards_;
  std::unordered_map<Carrier*, std::unique_ptr<Carrier>> carriers_;
  std::uint64_t offered_to_carriers_ = 0;  ///< for their ids
  RealWaits real_waits_{clock_};
  std::size_t buffered_ = 0;
  std::vector<std::string> errors_;
};

}  // namespace brownout
