#pragma once

#include <algorithm>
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
#include <brownout/resilience/detail/copy_on_write.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/detail/nest.hpp>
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

/// Levels to try in turn until one answers. Any error moves on to the next, except a cancellation. No
/// provider follows a write that may have taken effect, unless that has been undone.
template <class T, class Driver = Blocking>
class Fallback {
 public:
  template <class Callable>
  Fallback(Policy policy, Callable primary) {
    provider(std::move(policy), std::move(primary));
  }

  template <class Callable>
  Fallback& provider(Policy policy, Callable operation) {
    Level& level = levels_.edit().emplace_back();
    level.policy = std::move(policy);
    level.effect = detail::effect_of(operation);
    level.action = [held = detail::shared(std::move(operation))](const Attempt& attempt) {
      return Driver::template invoke<T>(*held, attempt);
    };
    return *this;
  }

  /// Runs if the provider just added fails, before the next level: its write may have taken effect.
  template <class Callable>
  Fallback& undo(Policy policy, Callable callable) {
    if (!levels_->back().action) throw std::invalid_argument("fallback: undo() must follow a provider");
    levels_.edit().back().undo_policy = std::move(policy);
    levels_.edit().back().undo = [held = detail::shared_undo(std::move(callable))](const Attempt& attempt) {
      return Driver::template invoke<void>(*held, attempt);
    };
    return *this;
  }

  /// Answers with what the primary last gave for `key`, if that is no older than `max_age`. It does
  /// not answer for a 401 or a 403, and a 403 drops what it has: the caller may no longer see that.
  Fallback& cache(const std::shared_ptr<Cache<T>>& cache, const std::string& key, Duration max_age) {
    if (!cache) throw std::invalid_argument("fallback: the cache is null");
    if (max_age < Duration::zero()) throw std::invalid_argument("fallback: max_age must not be negative");
    auto recall = [=](const Error& error, Clock& clock) -> std::optional<Answer<T>> {
      if (is_denial(error, 401) || is_denial(error, 403)) return std::nullopt;
      auto hit = cache->get(key, max_age, clock.now());
      if (!hit) return std::nullopt;
      return Answer<T>{.value = std::move(hit->value), .source = "cache", .age = hit->age};
    };
    auto remember = [=](const T& value, Clock& clock) { cache->put(key, value, clock.now()); };
    auto forget = [=] { cache->erase(key); };
    levels_.edit().push_back(
        {.answer = std::move(recall), .remember = std::move(remember), .forget = std::move(forget)});
    return *this;
  }

  /// The level just added is passed over unless this holds for the primary's error.
  Fallback& only_if(std::function<bool(const Error&)> condition) {
    if (!condition) throw std::invalid_argument("fallback: the condition is empty");
    if (levels_->size() == 1) throw std::invalid_argument("fallback: only_if() must follow a later level");
    levels_.edit().back().condition = std::move(condition);
    return *this;
  }

  /// Hands the primary's error to a person, then goes on to the next level.
  Fallback& escalate(std::function<void(const Error&)> hook) {
    if (!hook) throw std::invalid_argument("fallback: the hook is empty");
    levels_.edit().emplace_back().escalate = std::move(hook);
    return *this;
  }

  /// Always answers, with a value made from the primary's error.
  Fallback& fixed(std::function<T(const Error&)> make) {
    if (!make) throw std::invalid_argument("fallback: the function is empty");
    auto answer = [make = std::move(make)](const Error& error, Clock&) -> std::optional<Answer<T>> {
      return Answer<T>{.value = make(error), .source = "fixed"};
    };
    levels_.edit().emplace_back().answer = std::move(answer);
    return *this;
  }

  /// If no level answers, the error is the primary's, with the others suppressed. One chain may serve many
  /// calls at once.
  typename Driver::template Task<Result<Answer<T>>> run(Context context = Context()) const {
    return Driver::drive(Descent(*this, std::move(context)));
  }

 private:
  static bool is_denial(const Error& error, int status) {
    return error.kind == ErrorKind::permanent && error.status == status;
  }

  struct Level {
    std::optional<Policy> policy = {};
    Effect effect = Effect::read;
    std::function<typename Driver::template Task<Result<T>>(const Attempt&)> action = {};
    std::optional<Policy> undo_policy = {};
    typename detail::UndoStack<Driver>::Action undo = {};
    std::function<std::optional<Answer<T>>(const Error&, Clock&)> answer = {};
    std::function<void(const T&, Clock&)> remember = {};
    std::function<void(const Error&)> escalate = {};
    std::function<void()> forget = {};
    std::function<bool(const Error&)> condition = {};
  };

  class Descent {
   public:
    using Outcome = Result<Answer<T>>;

    Descent(const Fallback& chain, Context context)
        : levels_(chain.levels_),
          undone_keys_(chain.undone_keys_),
          context_(std::move(context)),
          sink_(context_) {}

    std::optional<typename Driver::Job> next() {
      if (std::exchange(undoing_, false)) after_undo();
      while (undos_.empty() && !answer_ && !cancelled_ && !sink_.thrown() && tried_ < levels_->size()) {
        const Level& level = (*levels_)[tried_++];
        if (!applies(level)) continue;
        if (level.action) return start(level);
        consult(level);
      }
      if (undos_.empty()) return std::nullopt;
      undoing_ = true;
      return undos_.pop(context_);
    }

    Outcome finish() {
      if (const std::exception_ptr thrown = sink_.thrown()) std::rethrow_exception(thrown);
      if (!answer_) return failure();
      return success();
    }

   private:
    Answer<T> success() {
      answer_->level = tried_ - 1;
      answer_->errors = std::move(errors_);
      answer_->failed_undos = std::move(failed_undos_);
      return std::move(*answer_);
    }

    template <class Action>
    static Action borrowed(const Action& action) {
      return [&action](const Attempt& attempt) { return action(attempt); };
    }

    bool applies(const Level& level) {
      if (errors_.empty()) return true;
      if (level.action && left_behind_) return false;
      try {
        return !level.condition || level.condition(errors_.front());
      } catch (...) {
        errors_.push_back(classify(detail::caught()));
        return false;
      }
    }

    typename Driver::Job start(const Level& level) {
      Context own = context_;
      own.inherited.key_is_fresh |= own.key.empty() && level.effect != Effect::read;
      // Drawn here, since the undo needs it too.
      if (own.key.empty() && level.effect != Effect::read) own.key = new_key(own.random);
      own.key = key_ = detail::usable_key(*undone_keys_, context_, write_name(), own.key);
      writes_ = detail::enclose(own, level.effect, course());
      return Driver::template job<T>(*level.policy, level.effect, borrowed(level.action), std::move(own),
                                     [this, &level](Result<T> result) { settle(level, std::move(result)); });
    }

    detail::Course course() const {
      const auto provides = [](const Level& level) { return level.policy.has_value(); };
      return std::ranges::count_if(*levels_, provides) > 1 ? detail::Course::chosen : detail::Course::fixed;
    }

    std::string write_name() const { return std::to_string(tried_) + (*levels_)[tried_ - 1].policy->name(); }

    void settle(const Level& level, Result<T> result) {
      if (result) {
        accept(level, std::move(result).value());
      } else {
        reject(level, std::move(result).error());
      }
      // The sink's exception will reach the caller in place of the answer, so the write may not stay.
      if (!level.undo || (answer_ && !sink_.thrown())) return;
      detail::retire_key(*undone_keys_, context_, write_name(), key_);
      undos_.push(*level.undo_policy, borrowed(level.undo), {key_, level.effect == Effect::keyed_write});
    }

    void after_undo() {
      const std::size_t known = failed_undos_.size();
      undos_.take_failed(failed_undos_);
      if (answer_ || failed_undos_.size() > known || !errors_.back().failed_undos.empty()) return;
      writes_->undone();
      left_behind_ = errors_.back().maybe_applied = errors_.back().unrepeatable = false;
    }

    void reject(const Level& level, Error error) {
      cancelled_ = error.kind == ErrorKind::cancelled;
      left_behind_ =
          detail::may_stand(level.effect, error) || (error.maybe_applied && !error.failed_undos.empty());
      const bool denied = is_denial(error, 403);
      errors_.push_back(std::move(error));
      if (tried_ > 1 || !denied) return;
      for (const Level& other : *levels_) {
        if (other.forget) other.forget();
      }
    }

    void announce_answer() {
      if (tried_ > 1) detail::emit(context_, {"fallback", "answered", answer_->source, 0, &errors_.front()});
    }

    void accept(const Level& level, T value) {
      answer_.emplace(Answer<T>{.value = std::move(value), .source = level.policy->name()});
      announce_answer();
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
      if (answer_) announce_answer();
    }

    Error failure() {
      // A cancellation leads, so that an outer policy stops too.
      const auto lead = cancelled_ ? std::prev(errors_.end()) : errors_.begin();
      Error error = std::move(*lead);
      errors_.erase(lead);
      error.unrepeatable = error.unrepeatable || (left_behind_ && course() == detail::Course::chosen);
      for (Error& other : errors_) {
        error.maybe_applied = error.maybe_applied || other.maybe_applied;
        error.unrepeatable = error.unrepeatable || other.unrepeatable;
        error.suppressed.push_back(std::move(other));
      }
      error.failed_undos.insert(error.failed_undos.end(), failed_undos_.begin(), failed_undos_.end());
      if (levels_->size() > 1) detail::emit(context_, {"fallback", "exhausted", error.source, 0, &error});
      return error;
    }

    detail::CopyOnWrite<std::vector<Level>> levels_;
    std::shared_ptr<detail::UndoneKeys> undone_keys_;
    Context context_;
    detail::SinkGuard sink_;
    std::string key_;                       ///< of the latest provider
    std::shared_ptr<detail::Nest> writes_;  ///< of the latest provider
    bool undoing_ = false;
    bool left_behind_ = false;  ///< a write may have taken effect, and has not been undone
    std::vector<Error> failed_undos_;
    std::size_t tried_ = 0;
    bool cancelled_ = false;
    std::optional<Answer<T>> answer_;
    std::vector<Error> errors_;
    detail::UndoStack<Driver> undos_;
  };

  detail::CopyOnWrite<std::vector<Level>> levels_;
  std::shared_ptr<detail::UndoneKeys> undone_keys_ = std::make_shared<detail::UndoneKeys>();
};

}  // namespace brownout::resilience
