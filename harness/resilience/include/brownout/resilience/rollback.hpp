#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/detail/emit.hpp>

namespace brownout::resilience {
namespace detail {

/// What an undo knows of its step.
struct UndoTarget {
  std::string key;
  bool key_honoured = false;
};

/// Reports that an undo starts, and gives its context.
Context begin_undo(const Context& call, std::string_view name, UndoTarget target);
void end_undo(const Context& call, std::string_view name, const Result<void>& result);

/// Keeps the calls around `call` from making another attempt under a key whose write is undone.
void forbid_retry_under(const Context& call, const std::string& key);

/// Says on the standard error what a handler that throws could not pass on.
void report_failed_undos(const std::function<void(const Error&)>& handler, const Error& error) noexcept;

/// An undo is repeated until it succeeds, so it cannot be an operation of any other kind.
template <class Callable>
std::shared_ptr<Callable> shared_undo(Callable undo) {
  static_assert(!is_operation<Callable>,
                "an undo must be harmless to repeat, and is passed without a wrapper");
  return shared(std::move(undo));
}

/// Runs the newest undo of a stack, and keeps the errors of those that fail.
template <class Driver>
class UndoStack {
 public:
  using Action = std::function<typename Driver::template Task<Result<void>>(const Attempt&)>;

  void push(Policy policy, Action action, UndoTarget target) {
    undos_.push_back({std::move(policy), std::move(action), std::move(target)});
  }

  bool empty() const { return undos_.empty(); }
  const std::string& newest_key() const { return undos_.back().target.key; }

  /// The stack and the context must stay where they are until the job has run.
  typename Driver::Job pop(const Context& context) {
    const Undo& undo = undos_.back();
    Context own = begin_undo(context, undo.policy.name(), undo.target);
    auto settle = [this, &context](Result<void> result) {
      end_undo(context, undos_.back().policy.name(), result);
      undos_.pop_back();
      if (!result) failed_.push_back(std::move(result).error());
    };
    return Driver::undo_job(undo.policy, undo.action, std::move(own), settle);
  }

  /// Counts as failed the undos that have not ended.
  void give_up() {
    for (; !undos_.empty(); undos_.pop_back()) {
      failed_.push_back(Error::transient("interrupted", "the undo could not be run to its end"));
      failed_.back().source = undos_.back().policy.name();
    }
  }

  /// Moves the errors so far to the end of `errors`.
  void take_failed(std::vector<Error>& errors) {
    for (Error& error : std::exchange(failed_, {})) errors.push_back(std::move(error));
  }

 private:
  struct Undo {
    Policy policy;
    Action action;
    UndoTarget target;
  };

  std::vector<Undo> undos_;
  std::vector<Error> failed_;
};

}  // namespace detail

/// The undos of one piece of work. They run, newest first, unless the work is committed. Add each before its
/// step is tried, because a step that fails may still have taken effect; so an undo must be harmless when
/// there is nothing to undo.
template <class Driver = Blocking>
class Rollback {
 public:
  using Handler = std::function<void(const Error&)>;

  /// `on_failed_undos` is given the work's error if any undo fails. The undos are made in the context,
  /// whatever its stop and its deadline say. Under Asio, a Rollback that is dropped spawns them on
  /// `executor`.
  Rollback(Context context, Handler on_failed_undos, typename Driver::Executor executor = {})
      : work_{std::move(context), std::move(on_failed_undos), std::move(executor), {}} {
    if (!work_.on_failed_undos) throw std::invalid_argument("rollback: the handler of failed undos is empty");
  }
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;

  ~Rollback() { drop(work_, Error::permanent("abandoned", "the work was left without commit()")); }

  /// The undo is retried as its policy says, and sees `key`, that of a keyed write, as `attempt.key()`. What
  /// it refers to must outlive the Rollback, and under Asio the undo too.
  template <class Callable>
  void add(Policy policy, Callable undo, std::string key = {}) {
    auto action = [held = detail::shared_undo(std::move(undo))](const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt);
    };
    const bool has_key = !key.empty();
    work_.undos.push(std::move(policy), std::move(action), {std::move(key), has_key});
  }

  /// The work is done: forgets the undos.
  void commit() { work_.undos = {}; }

  /// Runs the undos now, and forgets them. Returns `original`, with those that failed in its `failed_undos`.
  [[nodiscard]] typename Driver::template Task<Error> run(Error original) {
    return Driver::drive(Unwinding(work_, std::move(original), true));
  }

 private:
  struct Work {
    Context context;
    Handler on_failed_undos;
    typename Driver::Executor executor;
    detail::UndoStack<Driver> undos;
  };

  static void drop(Work& work, Error original) noexcept {
    if (work.undos.empty()) return;
    try {
      Driver::detach(work.executor, Unwinding(work, std::move(original), false));
    } catch (...) {
      return;  // from the sink, once the handler has been told of all that failed
    }
  }

  class Unwinding {
   public:
    using Outcome = Error;

    /// Takes the undos out of `work`.
    Unwinding(Work& work, Error original, bool awaited)
        : work_(std::make_unique<Work>(
              Work{work.context, work.on_failed_undos, work.executor, std::exchange(work.undos, {})})),
          original_(std::move(original)),
          sink_(work_->context),
          still_to_start_(awaited) {}
    Unwinding(Unwinding&&) noexcept = default;

    /// An awaitable may never be awaited, and an executor may go before its work is done.
    ~Unwinding() {
      if (work_ && still_to_start_) {
        drop(*work_, std::move(original_));
      } else if (work_) {
        work_->undos.give_up();
        conclude();
      }
    }

    std::optional<typename Driver::Job> next() {
      still_to_start_ = false;
      if (work_->undos.empty()) return std::nullopt;
      detail::forbid_retry_under(work_->context, work_->undos.newest_key());
      return work_->undos.pop(work_->context);
    }

    Error finish() {
      conclude();
      if (const std::exception_ptr thrown = sink_.thrown()) std::rethrow_exception(thrown);
      return std::move(original_);
    }

   private:
    void conclude() {
      const std::unique_ptr<Work> work = std::move(work_);
      const std::size_t known = original_.failed_undos.size();
      work->undos.take_failed(original_.failed_undos);
      original_.maybe_applied = original_.maybe_applied || !original_.failed_undos.empty();
      if (original_.failed_undos.size() > known)
        detail::report_failed_undos(work->on_failed_undos, original_);
    }

    std::unique_ptr<Work> work_;  ///< null once it is concluded
    Error original_;
    detail::SinkGuard sink_;
    bool still_to_start_;
  };

  Work work_;
};

}  // namespace brownout::resilience
