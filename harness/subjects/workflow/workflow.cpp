#include <map>

#include "harness/subjects/subject.hpp"
#include "harness/subjects/workflow/call.hpp"

namespace brownout {
namespace {

class WorkflowSubject final : public Subject {
 public:
  WorkflowSubject(const WorkflowSpec& spec, SubjectContext& context)
      : context_(context),
        plan_(plan_workflow(spec, context.mocks)),
        trust_(context.authority ? context.authority->client_context() : nullptr) {}

  void call(int number, std::size_t lane, Done done) override {
    Running& running = calls_.try_emplace(number, context_.clock, std::move(done)).first->second;
    running.call.emplace(plan_, context_, trust_, number, lane);
    running.call->start([this, number] { stop(number); });
  }

  /// Through an alarm, since a call that ends is still on the stack.
  void stop(int number) override {
    calls_.at(number).ending.set(context_.clock.now(), [this, number] { conclude(number); });
  }

 private:
  struct Running {
    Running(Clock& clock, Done when_done) : done(std::move(when_done)), ending(clock) {}

    Done done;
    Alarm ending;
    std::optional<WorkflowCall> call;
  };

  void conclude(int number) {
    Running& running = calls_.at(number);
    const Done done = std::move(running.done);
    Call result = running.call->take_result();
    calls_.erase(number);
    done(std::move(result));
  }

  SubjectContext& context_;
  WorkflowPlan plan_;
  TlsContext trust_;
  std::map<int, Running> calls_;
};

}  // namespace

std::unique_ptr<Subject> workflow_subject(const WorkflowSpec& spec, SubjectContext& context) {
  try {
    return std::make_unique<WorkflowSubject>(spec, context);
  } catch (const std::invalid_argument& refusal) {
    throw SubjectError(refusal.what());
  }
}

}  // namespace brownout
