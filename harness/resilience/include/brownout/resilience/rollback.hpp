#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/detail/emit.hpp>

namespace brownout::resilience {
namespace detail {

/// Reports that an undo starts, and gives its context.
Context begin_undo(const Context& call, std::string_view name, std::string key);
void end_undo(const Context& call, std::string_view name, const Result<void>& result);

/// Keeps the calls around `call` from making another attempt under a key whose write is undone.
void forbid_retry_under(const Context& call, const std::string& key);

/// Runs the newest undo of a stack, and keeps the errors of those that fail.
template <class Driver>
class UndoStack {
 public:
  using Action = std::function<typename Driver::template Task<Result<void>>(const Attempt&)>;

  void push(Policy policy, Action action, std::string key) {
    undos_.push_back({std::move(policy), std::move(action), std::move(key)});
  }

  bool empty() const { return undos_.empty(); }
  const std::string& newest_key() const { return undos_.back().key; }

  /// The stack and the context must stay where they are until the job has run.
  typename Driver::Job pop(const Context& context) {
    Undo undo = std::move(undos_.back());
    undos_.pop_back();
    Context own = begin_undo(context, undo.policy.name(), std::move(undo.key));
    auto settle = [this, &context, policy = undo.policy](Result<void> result) {
      end_undo(context, policy.name(), result);
      if (!result) failed_.push_back(std::move(result).error());
    };
    return Driver::undo_job(std::move(undo.policy), std::move(undo.action), std::move(own), settle);
  }

  /// Moves the errors so far to the end of `errors`.
  void take_failed(std::vector<Error>& errors) {
    for (Error& error : std::exchange(failed_, {})) errors.push_back(std::move(error));
  }

 private:
  struct Undo {
    Policy policy;
    Action action;
    std::string key;
  };

  std::vector<Undo> undos_;
  std::vector<Error> failed_;
};

}  // namespace detail

/// The undos of one piece of work. Add each before its step is tried, because a step that fails may still
/// have taken effect; so an undo must be harmless when there is nothing to undo. Destroying it undoes
/// nothing: see RollbackGuard.
template <class Driver = Blocking>
class Rollback {
 public:
  /// The undo is retried as its policy says, and sees `key` as `attempt.key()`.
  template <class Callable>
  void add(Policy policy, Callable undo, std::string key = {}) {
    auto action = [held = detail::shared(std::move(undo))](const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt);
    };
    undos_.push(std::move(policy), std::move(action), std::move(key));
  }

  /// Runs every undo, newest first, whatever the context's stop and deadline say, and forgets them.
  /// Returns `original`, with the undos that failed in its `failed_undos`.
  [[nodiscard]] typename Driver::template Task<Error> run(Error original, Context context = Context()) {
    return Driver::drive(Unwinding{std::exchange(undos_, {}), std::move(original), detail::SinkGuard(context),
                                   std::move(context)});
  }

 private:
  struct Unwinding {
    using Outcome = Error;

    std::optional<typename Driver::Job> next() {
      if (undos.empty()) return std::nullopt;
      detail::forbid_retry_under(context, undos.newest_key());
      return undos.pop(context);
    }

    Error finish() {
      if (const std::exception_ptr thrown = sink.thrown()) std::rethrow_exception(thrown);
      undos.take_failed(original.failed_undos);
      original.maybe_applied = original.maybe_applied || !original.failed_undos.empty();
      return std::move(original);
    }

    detail::UndoStack<Driver> undos;
    Error original;
    detail::SinkGuard sink;
    Context context;
  };

  detail::UndoStack<Driver> undos_;
};

/// A blocking Rollback that runs when its scope is left without `commit()`, by an exception or a return.
class RollbackGuard {
 public:
  /// `on_failed_undos` is told if an undo fails in the destructor, which has no other way to say so.
  explicit RollbackGuard(Context context = Context(), std::function<void(const Error&)> on_failed_undos = {})
      : context_(std::move(context)), on_failed_undos_(std::move(on_failed_undos)) {}
  RollbackGuard(const RollbackGuard&) = delete;
  RollbackGuard& operator=(const RollbackGuard&) = delete;
  ~RollbackGuard();

  /// As Rollback::add. What the undo refers to must be declared before the guard.
  template <class Callable>
  void add(Policy policy, Callable undo, std::string key = {}) {
    rollback_.add(std::move(policy), std::move(undo), std::move(key));
  }

  /// The work is done: forgets the undos.
  void commit() { rollback_ = {}; }

  /// Runs the undos now, as Rollback::run.
  [[nodiscard]] Error fail(Error original) { return rollback_.run(std::move(original), context_); }

 private:
  Context context_;
  std::function<void(const Error&)> on_failed_undos_;
  Rollback<> rollback_;
};

}  // namespace brownout::resilience
