#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/detail/copy_on_write.hpp>
#include <brownout/resilience/detail/pipeline_run.hpp>
#include <brownout/resilience/journal.hpp>
#include <brownout/resilience/rollback.hpp>

namespace brownout::resilience {

/// Steps in order over shared state. A step is an operation that takes a `State&`, and perhaps a
/// `const Attempt&`, and has the name of its policy. When a required step fails, the undos run in reverse.
template <class State, class Driver = Blocking>
class Pipeline {
 public:
  template <class Callable>
  Pipeline& required(Policy policy, Callable step) {
    add(std::move(policy), std::move(step)).required = true;
    return *this;
  }

  /// If it fails, its own undo runs and the pipeline goes on, degraded.
  template <class Callable>
  Pipeline& optional(Policy policy, Callable step) {
    add(std::move(policy), std::move(step));
    return *this;
  }

  /// Runs only if the step named `earlier` failed, and left no write that may stand. It stands in for a
  /// required step, which it must then follow directly (or follow that step's other stand-ins).
  template <class Callable>
  Pipeline& if_failed(const std::string& earlier, Policy policy, Callable step) {
    const std::vector<detail::StepShape>& shapes = plan_->shapes;
    const std::size_t trigger = index_of(earlier);
    if (trigger == shapes.size()) refuse("no earlier step is named \"" + earlier + "\"");
    const std::size_t root = shapes[trigger].root;
    if (shapes[root].required && shapes.back().root != root) {
      refuse("a stand-in for the required step \"" + earlier + "\" must follow it directly");
    }
    detail::StepShape& added = add(std::move(policy), std::move(step));
    added.trigger = trigger;
    added.root = root;
    return *this;
  }

  /// Gives each attempt of the step just added a copy of the state, and keeps the winner's. Without this the
  /// blocking driver does not hedge a step, since its threads would share the state.
  Pipeline& hedged_on_copies() {
    newest("hedged_on_copies");
    plan_.edit().steps.back().job = job_on_copies;
    return *this;
  }

  /// Undoes the step just added. It is due from the moment that step is tried, and shares its key.
  template <class Callable>
  Pipeline& undo(Policy policy, Callable callable) {
    newest("undo").undo_name = policy.name();
    Step& step = plan_.edit().steps.back();
    step.undo_policy = std::move(policy);
    step.undo = erase(detail::shared_undo(std::move(callable)));
    return *this;
  }

  /// Hands over to a person, after the undos, if the pipeline failed or an undo did. A cancellation that was
  /// fully undone needs nobody.
  Pipeline& escalate(std::function<void(State&, const PipelineReport&)> hook) {
    plan_.edit().escalate = std::move(hook);
    return *this;
  }

  /// Runs last, whatever happened, to make an answer from what there is.
  Pipeline& finally(std::function<void(State&, const PipelineReport&)> answer) {
    plan_.edit().finally = std::move(answer);
    return *this;
  }

  /// How a journal keeps the state: `save` turns it into bytes, and `load` puts those back.
  Pipeline& persist(std::function<std::string(const State&)> save,
                    std::function<void(State&, const std::string&)> load) {
    if (!save || !load) refuse("persist() needs both functions");
    plan_.edit().save = std::move(save);
    plan_.edit().load = std::move(load);
    return *this;
  }

  /// How long the other side remembers a key. After that, a step that a crash interrupted is not repeated.
  Pipeline& keys_last(Duration lifetime) {
    plan_.edit().key_lifetime = lifetime;
    return *this;
  }

  /// Each step's `attempt.key()` is the context's key, or a fresh one, and the step's number; one that was
  /// undone is not used again. The state must outlive the call; one pipeline may serve many calls at once.
  typename Driver::template Task<PipelineReport> run(State& state, Context context = Context()) const {
    return Driver::drive(
        Progress{plan_, &state, {plan_->shapes, *plan_->undone_keys, std::move(context), {}}});
  }

  /// The same, with each move written to the journal first. `work` names what the run is for, such as the
  /// order's id. If the journal holds an earlier start, its state replaces `state`, and the run goes on from
  /// there under the same keys. Throws JournalError, before it has done anything, if the journal is of other
  /// work. The journal must outlive the call.
  typename Driver::template Task<PipelineReport> run(State& state, Journal& journal, std::string work,
                                                     Context context = Context()) const {
    if (!plan_->save) refuse("a run with a journal needs persist(), to bring the state back");
    if (work.empty()) refuse("a run with a journal needs the name of its work, such as the order's id");
    detail::Persistence persistence{
        &journal, std::move(work), plan_->key_lifetime, [plan = plan_, &state] { return plan->save(state); },
        [plan = plan_, &state](const std::string& saved) { plan->load(state, saved); }};
    return Driver::drive(Progress{
        plan_, &state, {plan_->shapes, *plan_->undone_keys, std::move(context), std::move(persistence)}});
  }

 private:
  using Action = std::function<typename Driver::template Task<Result<void>>(State&, const Attempt&)>;
  using Hook = std::function<void(State&, const PipelineReport&)>;

  using Settle = std::function<void(Result<void>)>;

  struct Step {
    Policy policy;
    Effect effect;
    Action action;
    std::optional<Policy> undo_policy = {};
    Action undo = {};
    typename Driver::Job (*job)(const Step&, State&, Context, Settle) = job_on_state;
  };

  static auto on_state(const Action& action, State& state) {
    return [&action, &state](const Attempt& attempt) { return action(state, attempt); };
  }

  static typename Driver::Job job_on_state(const Step& step, State& state, Context context, Settle settle) {
    return Driver::template job<void>(
        Driver::hedges_on_threads ? detail::without_hedge(step.policy) : step.policy, step.effect,
        on_state(step.action, state), std::move(context), std::move(settle));
  }

  static typename Driver::Job job_on_copies(const Step& step, State& state, Context context, Settle settle) {
    using Copy = std::shared_ptr<State>;
    const auto on_copy = [&step, &state](const Attempt& attempt) {
      const Copy copy = std::make_shared<State>(state);
      return Driver::yielding(step.action(*copy, attempt), copy);
    };
    auto keep_winner = [&state, settle = std::move(settle)](Result<Copy> result) {
      if (result) state = std::move(*result.value());
      settle(detail::as_result<void>(std::move(result)));
    };
    return Driver::template job<Copy>(step.policy, step.effect, on_copy, std::move(context),
                                      std::move(keep_winner));
  }

  struct Plan {
    std::vector<detail::StepShape> shapes;
    std::vector<Step> steps;
    Hook escalate;
    Hook finally;
    std::function<std::string(const State&)> save;
    std::function<void(State&, const std::string&)> load;
    Duration key_lifetime = std::chrono::hours(24);
    std::shared_ptr<detail::UndoneKeys> undone_keys = std::make_shared<detail::UndoneKeys>();
  };

  /// Turns the run's moves into the driver's jobs.
  struct Progress {
    using Outcome = PipelineReport;

    std::optional<typename Driver::Job> next() {
      std::optional<detail::PipelineRun::Move> move = course.next();
      if (!move) return std::nullopt;
      const std::size_t index = move->step;
      const Step& step = plan->steps[index];
      if (move->undo) {
        return Driver::undo_job(
            *step.undo_policy, on_state(step.undo, *state), std::move(move->context),
            [this, index](Result<void> result) { course.undo_ended(index, std::move(result)); });
      }
      const auto settle = [this, index](Result<void> result) { course.step_ended(index, std::move(result)); };
      return step.job(step, *state, std::move(move->context), settle);
    }

    PipelineReport finish() {
      const auto bound = [this](const Hook& hook) -> detail::PipelineRun::Hook {
        if (!hook) return {};
        return [this, &hook](const PipelineReport& report) { hook(*state, report); };
      };
      return course.finish(bound(plan->escalate), bound(plan->finally));
    }

    detail::CopyOnWrite<Plan> plan;
    State* state;
    detail::PipelineRun course;
  };

  template <class Callable>
  static Action erase(std::shared_ptr<Callable> callable) {
    return [held = std::move(callable)](State& state, const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt, state);
    };
  }

  [[noreturn]] static void refuse(const std::string& why) { throw std::invalid_argument("pipeline: " + why); }

  std::size_t index_of(const std::string& name) const {
    const auto found = std::ranges::find(plan_->shapes, name, &detail::StepShape::name);
    return static_cast<std::size_t>(found - plan_->shapes.begin());
  }

  template <class Callable>
  detail::StepShape& add(Policy policy, Callable operation) {
    const Effect effect = detail::effect_of(operation);
    const std::string name = policy.name();
    if (name.empty()) refuse("the policy of a step needs a name");
    if (index_of(name) < plan_->steps.size()) refuse("two steps are named \"" + name + "\"");
    Plan& plan = plan_.edit();
    plan.shapes.push_back({.name = name, .effect = effect, .root = plan.steps.size()});
    plan.steps.push_back({std::move(policy), effect, erase(detail::shared(std::move(operation)))});
    return plan.shapes.back();
  }

  detail::StepShape& newest(const std::string& modifier) {
    if (plan_->shapes.empty()) refuse(modifier + "() must follow a step");
    return plan_.edit().shapes.back();
  }

  detail::CopyOnWrite<Plan> plan_;
};

}  // namespace brownout::resilience
