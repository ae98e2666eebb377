#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include <boost/json/object.hpp>
#include <brownout/resilience/fallback.hpp>

#include "core/base/placeholders.hpp"
#include "harness/subjects/subject.hpp"
#include "harness/subjects/workflow/loop.hpp"
#include "harness/subjects/workflow/plan.hpp"

namespace brownout {

/// One call of a workflow: a pipeline of steps, each a fallback chain of routes, each route under its policy
/// and perhaps a corrector. Destroying it ends it at once, without its undos.
class WorkflowCall {
 public:
  WorkflowCall(const WorkflowPlan& plan, SubjectContext& context, TlsContext trust, int number,
               std::size_t lane);

  /// `ended` may be called before this returns, and must not destroy the call.
  void start(std::function<void()> ended);

  /// The result, or a failure with what there is so far.
  Call take_result();

 private:
  using Json = boost::json::value;
  template <class T>
  using Task = boost::asio::awaitable<resilience::Result<T>>;

  /// A request that may have to be undone.
  struct Write {
    const StepSpec* step;
    const PlannedRoute* undo;
    std::string key;
    std::string id;         ///< from its reply
    bool in_doubt = false;  ///< an attempt reached the upstream and was not plainly rejected
  };

  boost::asio::awaitable<void> run(std::function<void()> ended);
  Task<void> run_step(const PlannedStep& step, const resilience::Attempt& attempt);
  Task<Json> provide(const PlannedStep& step, const Provider& provider, resilience::Context context);
  Task<Json> reflect(const PlannedStep& step, const Provider& provider, resilience::Context context);
  Task<Json> ask(const StepSpec& step, const Provider& provider, Request request,
                 resilience::Context context);
  Task<Json> attempt(const StepSpec& step, const RouteSpec& route, const Request& request, Write& write);
  boost::asio::awaitable<resilience::Error> undo_down_to(std::size_t kept, resilience::Error error);
  Task<void> attempt_undo(const RouteSpec& route, const Request& request);

  Task<Reply> send(const RouteSpec& route, const Request& request);
  bool is_proxied(const RouteSpec& route) const {
    return subject_.mocks.upstreams[route.upstream].proxy.has_value();
  }
  Lookup lookup(bool strict) const;
  std::string cache_key(const PlannedStep& step) const;
  void record(const resilience::Event& event);

  const WorkflowPlan& plan_;
  SubjectContext& subject_;
  TlsContext trust_;
  int number_;
  std::size_t lane_;
  resilience::Context context_;
  boost::json::object results_;
  std::list<Write> writes_;
  std::vector<std::string> remarks_;  ///< why the call is degraded
  Call result_;
  WorkflowLoop loop_;  // last, so that the coroutines go before what they refer to
};

}  // namespace brownout
