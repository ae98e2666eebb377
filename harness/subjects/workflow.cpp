#include <map>

#include "harness/subjects/subject.hpp"
#include "harness/subjects/workflow_call.hpp"

namespace brownout {
namespace {

class WorkflowSubject final : public Subject {
 public:
  WorkflowSubject(const WorkflowSpec& spec, Stage& stage)
      : stage_(stage),
        plan_(plan_workflow(spec, stage.mocks)),
        trust_(stage.authority ? stage.authority->client_context() : nullptr) {}

  void call(int number, std::size_t lane, Done done) override {
    Running& running = calls_.try_emplace(number, stage_.clock, std::move(done)).first->second;
    running.call.emplace(plan_, stage_, trust_, number, lane);
    running.call->start([this, number] { stop(number); });
  }

  /// Through an alarm, since a call that ends is still on the stack.
  void stop(int number) override {
    calls_.at(number).ending.set(stage_.clock.now(), [this, number] { conclude(number); });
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

  Stage& stage_;
  WorkflowPlan plan_;
  TlsContext trust_;
  std::map<int, Running> calls_;
};

}  // namespace

std::unique_ptr<Subject> workflow_subject(const WorkflowSpec& spec, Stage& stage) {
  try {
    return std::make_unique<WorkflowSubject>(spec, stage);
  } catch (const std::invalid_argument& refusal) {
    throw SubjectError(refusal.what());
  }
}

}  // namespace brownout
