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
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/rollback.hpp>

namespace brownout::resilience {

struct [[nodiscard]] PipelineReport {
  std::optional<Error> error;       ///< what stopped the pipeline, with the undos that failed
  std::vector<std::string> used;    ///< the steps that succeeded, in order
  std::vector<Error> tolerated;     ///< the errors that it went on without
  std::vector<Error> failed_undos;  ///< also those of steps that it went on without
  bool escalated = false;

  bool ok() const { return !error; }
  bool degraded() const { return ok() && !tolerated.empty(); }
};

/// Steps in order over shared state. A step takes a `State&`, and perhaps a `const Attempt&`, and has the
/// name of its policy. When a required step fails, the undos run in reverse.
template <class State, class Driver = Blocking>
class Pipeline {
 public:
  template <class Callable>
  Pipeline& required(Policy policy, Callable step) {
    add(std::move(policy), erase(std::move(step))).required = true;
    return *this;
  }

  /// If it fails, its own undo runs and the pipeline goes on, degraded.
  template <class Callable>
  Pipeline& optional(Policy policy, Callable step) {
    add(std::move(policy), erase(std::move(step)));
    return *this;
  }

  /// Runs only if the step named `earlier` failed. It stands in for a required step, which it must then
  /// follow directly (or follow that step's other stand-ins).
  template <class Callable>
  Pipeline& if_failed(const std::string& earlier, Policy policy, Callable step) {
    const std::size_t trigger = index_of(earlier);
    if (trigger == steps_.size()) refuse("no earlier step is named \"" + earlier + "\"");
    const std::size_t root = steps_[trigger].root;
    if (steps_[root].required && steps_.back().root != root) {
      refuse("a stand-in for the required step \"" + earlier + "\" must follow it directly");
    }
    Step& added = add(std::move(policy), erase(std::move(step)));
    added.trigger = trigger;
    added.root = root;
    return *this;
  }

  /// The step just added is a write that the other side would apply twice: if its fate is unknown, it is
  /// not repeated.
  Pipeline& unkeyed_write() {
    newest("unkeyed_write").unkeyed = true;
    return *this;
  }

  /// Undoes the step just added. It is due from the moment that step is tried, and shares its key.
  template <class Callable>
  Pipeline& undo(Policy policy, Callable callable) {
    Step& step = newest("undo");
    step.undo_policy = std::move(policy);
    step.undo = erase(std::move(callable));
    return *this;
  }

  /// Hands over to a person, after the undos, if the pipeline failed or an undo did. A cancellation that was
  /// fully undone needs nobody.
  Pipeline& escalate(std::function<void(State&, const PipelineReport&)> hook) {
    escalate_ = std::move(hook);
    return *this;
  }

  /// Runs last, whatever happened, to make an answer from what there is.
  Pipeline& finally(std::function<void(State&, const PipelineReport&)> answer) {
    finally_ = std::move(answer);
    return *this;
  }

  /// Each step's `attempt.key()` is the context's key, or a fresh one, and the step's number; a context that
  /// is not idempotent and has no key makes every step an unkeyed write. The pipeline and the state must
  /// outlive the call; one pipeline may serve many calls at once.
  typename Driver::template Task<PipelineReport> run(State& state, Context context = Context()) const {
    if (context.key.empty() && context.idempotent) context.key = new_key(context.random);
    return Driver::drive(Progress(*this, state, std::move(context)));
  }

 private:
  using Action = std::function<typename Driver::template Task<Result<void>>(State&, const Attempt&)>;

  struct Step {
    Step(Policy own_policy, Action own_action)
        : policy(std::move(own_policy)), action(std::move(own_action)) {}

    Policy policy;
    Action action;
    bool required = false;
    std::optional<std::size_t> trigger = {};
    std::size_t root = 0;  ///< the step that it stands in for, or itself
    bool unkeyed = false;
    std::optional<Policy> undo_policy = {};
    Action undo = {};
  };

  class Progress;

  template <class Callable>
  static Action erase(Callable callable) {
    return [held = detail::shared(std::move(callable))](State& state, const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt, state);
    };
  }

  [[noreturn]] static void refuse(const std::string& why) { throw std::invalid_argument("pipeline: " + why); }

  std::size_t index_of(const std::string& name) const {
    const auto named = [&](const Step& step) { return step.policy.name() == name; };
    return static_cast<std::size_t>(std::find_if(steps_.begin(), steps_.end(), named) - steps_.begin());
  }

  Step& add(Policy policy, Action action) {
    const std::string& name = policy.name();
    if (name.empty()) refuse("the policy of a step needs a name");
    if (index_of(name) < steps_.size()) refuse("two steps are named \"" + name + "\"");
    Step& step = steps_.emplace_back(std::move(policy), std::move(action));
    step.root = steps_.size() - 1;
    return step;
  }

  Step& newest(const std::string& modifier) {
    if (steps_.empty()) refuse(modifier + "() must follow a step");
    return steps_.back();
  }

  std::vector<Step> steps_;
  std::function<void(State&, const PipelineReport&)> escalate_;
  std::function<void(State&, const PipelineReport&)> finally_;
};

template <class State, class Driver>
class Pipeline<State, Driver>::Progress {
 public:
  using Outcome = PipelineReport;

  Progress(const Pipeline& pipeline, State& state, Context context)
      : pipeline_(&pipeline), state_(&state), context_(std::move(context)), failed_(steps().size()) {}

  std::optional<typename Driver::Job> next() {
    if (std::exchange(undo_newest_, false)) return undos_.pop(context_);
    while (position_ < steps().size() && !stopped()) {
      const std::size_t index = position_++;
      const Step& step = steps()[index];
      if (!step.trigger || failed_[*step.trigger]) return start(index);
    }
    if (report_.error && !undos_.empty()) return undos_.pop(context_);
    return std::nullopt;
  }

  PipelineReport finish() {
    undos_.take_failed(report_.failed_undos);
    if (report_.error) {
      std::vector<Error>& failed = report_.error->failed_undos;
      failed.insert(failed.end(), report_.failed_undos.begin(), report_.failed_undos.end());
    }
    const bool failed = report_.error && report_.error->kind != ErrorKind::cancelled;
    if (pipeline_->escalate_ && (failed || !report_.failed_undos.empty())) escalate();
    if (pipeline_->finally_) pipeline_->finally_(*state_, report_);
    return std::move(report_);
  }

 private:
  const std::vector<Step>& steps() const { return pipeline_->steps_; }

  /// After a required step has failed, only its stand-ins may run.
  bool stopped() const {
    if (!report_.error) return false;
    return report_.error->kind == ErrorKind::cancelled || steps()[position_].root != failed_root_;
  }

  typename Driver::Job start(std::size_t index) {
    const Step& step = steps()[index];
    Context own = context_;
    // Only its key makes a step safe to repeat, so nothing inside it may try again under another.
    own.idempotent = false;
    own.key = step.unkeyed || context_.key.empty() ? "" : context_.key + "-" + std::to_string(index + 1);
    if (step.undo) undos_.push(*step.undo_policy, bind(step.undo), own.key);
    return Driver::template job<void>(
        step.policy, bind(step.action), std::move(own),
        [this, index](Result<void> result) { settle(index, std::move(result)); });
  }

  auto bind(const Action& action) const {
    return [&action, state = state_](const Attempt& attempt) { return action(*state, attempt); };
  }

  void settle(std::size_t index, Result<void> result) {
    const Step& step = steps()[index];
    detail::emit(context_, {"pipeline", result ? "step_done" : "step_failed", step.policy.name(), 0,
                            result ? nullptr : &result.error()});
    if (result) {
      report_.used.push_back(step.policy.name());
      if (report_.error) report_.tolerated.push_back(*std::exchange(report_.error, std::nullopt));
      return;
    }
    failed_[index] = true;
    undo_newest_ = static_cast<bool>(step.undo);
    Error error = std::move(result).error();
    for (Error& undo : std::exchange(error.failed_undos, {})) report_.failed_undos.push_back(std::move(undo));
    if (step.required || error.kind == ErrorKind::cancelled) {
      if (report_.error) error.suppressed.push_back(std::move(*report_.error));
      report_.error = std::move(error);
      failed_root_ = step.root;
    } else {
      (report_.error ? report_.error->suppressed : report_.tolerated).push_back(std::move(error));
    }
  }

  /// A hook that throws must not cost the caller the original error, or the last step.
  void escalate() {
    detail::emit(context_, {"pipeline", "escalated", {}, 0, report_.error ? &*report_.error : nullptr});
    try {
      pipeline_->escalate_(*state_, report_);
      report_.escalated = true;
    } catch (...) {
      (report_.error ? report_.error->suppressed : report_.tolerated).push_back(classify(detail::caught()));
    }
  }

  const Pipeline* pipeline_;
  State* state_;
  Context context_;
  std::vector<bool> failed_;
  std::size_t position_ = 0;
  std::size_t failed_root_ = 0;
  bool undo_newest_ = false;
  detail::UndoStack<Driver> undos_;
  PipelineReport report_;
};

}  // namespace brownout::resilience
