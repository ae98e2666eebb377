#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/rollback.hpp>

namespace brownout::resilience {

template <class T>
struct Answer {
  T value;
  std::size_t level = 0;             ///< 0 for the primary
  std::string source = {};           ///< a provider's policy name, "cache" or "fixed"
  std::optional<Duration> age = {};  ///< of a cached value
  std::vector<Error> errors = {};    ///< why the levels above did not answer
  std::vector<Error> failed_undos = {};

  bool degraded() const { return level > 0; }
  bool stale() const { return age.has_value(); }
};

/// Levels to try in turn until one answers. Any error moves on to the next, except a cancellation.
template <class T, class Driver = Blocking>
class Fallback {
 public:
  template <class Callable>
  Fallback(Policy policy, Callable primary) {
    provider(std::move(policy), std::move(primary));
  }

  template <class Callable>
  Fallback& provider(Policy policy, Callable callable) {
    Level& level = levels_.emplace_back();
    level.policy = std::move(policy);
    level.action = [held = detail::shared(std::move(callable))](const Attempt& attempt) {
      return Driver::template invoke<T>(*held, attempt);
    };
    return *this;
  }

  /// Runs if the provider just added fails, before the next level: its write may have taken effect.
  template <class Callable>
  Fallback& undo(Policy policy, Callable callable) {
    if (!levels_.back().action) throw std::invalid_argument("fallback: undo() must follow a provider");
    levels_.back().undo_policy = std::move(policy);
    levels_.back().undo = [held = detail::shared(std::move(callable))](const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt);
    };
    return *this;
  }

  /// Answers with what the primary last gave for `key`, if that is no older than `max_age`.
  Fallback& cache(const std::shared_ptr<Cache<T>>& cache, const std::string& key, Duration max_age) {
    if (!cache) throw std::invalid_argument("fallback: the cache is null");
    if (max_age < Duration::zero()) throw std::invalid_argument("fallback: max_age must not be negative");
    auto recall = [=](const Error&, Clock& clock) -> std::optional<Answer<T>> {
      auto hit = cache->get(key, max_age, clock.now());
      if (!hit) return std::nullopt;
      return Answer<T>{.value = std::move(hit->value), .source = "cache", .age = hit->age};
    };
    auto remember = [=](const T& value, Clock& clock) { cache->put(key, value, clock.now()); };
    levels_.push_back({.answer = std::move(recall), .remember = std::move(remember)});
    return *this;
  }

  /// Hands the primary's error to a person, then goes on to the next level.
  Fallback& escalate(std::function<void(const Error&)> hook) {
    if (!hook) throw std::invalid_argument("fallback: the hook is empty");
    levels_.emplace_back().escalate = std::move(hook);
    return *this;
  }

  /// Always answers, with a value made from the primary's error.
  Fallback& fixed(std::function<T(const Error&)> make) {
    if (!make) throw std::invalid_argument("fallback: the function is empty");
    auto answer = [make = std::move(make)](const Error& error, Clock&) -> std::optional<Answer<T>> {
      return Answer<T>{.value = make(error), .source = "fixed"};
    };
    levels_.emplace_back().answer = std::move(answer);
    return *this;
  }

  /// If no level answers, the error is the primary's, with the others suppressed. The chain must outlive
  /// the call, and may serve many calls at once.
  typename Driver::template Task<Result<Answer<T>>> run(Context context = Context()) const {
    return Driver::drive(Descent(levels_, std::move(context)));
  }

 private:
  struct Level {
    std::optional<Policy> policy = {};
    std::function<typename Driver::template Task<Result<T>>(const Attempt&)> action = {};
    std::optional<Policy> undo_policy = {};
    typename detail::UndoStack<Driver>::Action undo = {};
    std::function<std::optional<Answer<T>>(const Error&, Clock&)> answer = {};
    std::function<void(const T&, Clock&)> remember = {};
    std::function<void(const Error&)> escalate = {};
  };

  class Descent {
   public:
    using Outcome = Result<Answer<T>>;

    Descent(const std::vector<Level>& levels, Context context)
        : levels_(&levels), context_(std::move(context)) {}

    std::optional<typename Driver::Job> next() {
      if (!undos_.empty()) return undos_.pop(context_);
      while (!answer_ && !cancelled_ && tried_ < levels_->size()) {
        const Level& level = (*levels_)[tried_++];
        if (!level.action) {
          consult(level);
          continue;
        }
        return Driver::template job<T>(
            *level.policy, borrowed(level.action), context_,
            [this, &level](Result<T> result) { settle(level, std::move(result)); });
      }
      return std::nullopt;
    }

    Outcome finish() {
      if (!answer_) return failure();
      answer_->level = tried_ - 1;
      if (answer_->degraded()) {
        detail::emit(context_, {"fallback", "answered", answer_->source, 0, &errors_.front()});
      }
      answer_->errors = std::move(errors_);
      undos_.take_failed(answer_->failed_undos);
      return std::move(*answer_);
    }

   private:
    template <class Action>
    static Action borrowed(const Action& action) {
      return [&action](const Attempt& attempt) { return action(attempt); };
    }

    void settle(const Level& level, Result<T> result) {
      if (!result) {
        cancelled_ = result.error().kind == ErrorKind::cancelled;
        errors_.push_back(std::move(result).error());
        if (level.undo) undos_.push(*level.undo_policy, borrowed(level.undo), context_.key);
        return;
      }
      answer_.emplace(Answer<T>{.value = std::move(result).value(), .source = level.policy->name()});
      if (tried_ > 1) return;
      for (const Level& other : *levels_) {
        if (other.remember) other.remember(answer_->value, clock_of(context_));
      }
    }

    void consult(const Level& level) {
      if (level.escalate) detail::emit(context_, {"fallback", "escalated", {}, 0, &errors_.front()});
      try {
        if (level.escalate) level.escalate(errors_.front());
        if (level.answer) answer_ = level.answer(errors_.front(), clock_of(context_));
      } catch (...) {
        errors_.push_back(classify(detail::caught()));
      }
    }

    Error failure() {
      // A cancellation leads, so that an outer policy stops too.
      const auto lead = cancelled_ ? std::prev(errors_.end()) : errors_.begin();
      Error error = std::move(*lead);
      errors_.erase(lead);
      for (Error& other : errors_) {
        error.maybe_applied = error.maybe_applied || other.maybe_applied;
        error.suppressed.push_back(std::move(other));
      }
      undos_.take_failed(error.failed_undos);
      if (levels_->size() > 1) detail::emit(context_, {"fallback", "exhausted", error.source, 0, &error});
      return error;
    }

    const std::vector<Level>* levels_;
    Context context_;
    std::size_t tried_ = 0;
    bool cancelled_ = false;
    std::optional<Answer<T>> answer_;
    std::vector<Error> errors_;
    detail::UndoStack<Driver> undos_;
  };

  std::vector<Level> levels_;
};

}  // namespace brownout::resilience
