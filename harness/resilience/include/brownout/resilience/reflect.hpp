#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/detail/copy_on_write.hpp>
#include <brownout/resilience/detail/emit.hpp>

namespace brownout::resilience {

enum class ReflectScope { invocation, global };

struct ReflectOptions {
  int retries = 3;  ///< failures in a row of one tool that get guidance
  ReflectScope scope = ReflectScope::invocation;
  bool stop_with_message = false;  ///< after that, answer with a message to stop instead of the error
};

/// What a corrector, usually a model, needs to know about a tool's failure.
struct Guidance {
  std::string tool;
  std::string arguments;
  Error error;
  int failure = 0;  ///< in a row, from 1
  int retries = 0;
  std::string text;  ///< all of the above in words, or the message to stop

  bool exhausted() const { return failure > retries; }
};

/// Counts each tool's failures in a row. Copies share their counts, and any thread may use them.
class Reflector {
 public:
  /// Throws std::invalid_argument.
  explicit Reflector(ReflectOptions options = {});

  /// The reflector for a new invocation: with fresh counts, or with these if the scope is global.
  Reflector for_invocation() const;

  Guidance failed(const std::string& tool, std::string arguments, Error error) const;
  void succeeded(const std::string& tool) const;

  const ReflectOptions& options() const { return options_; }

 private:
  struct Counts;

  ReflectOptions options_;
  std::shared_ptr<Counts> counts_;
};

template <class T>
struct Reflected {
  std::optional<T> value;    ///< nothing if the tool was given up
  std::string stop_message;  ///< then, what to tell the model
  int corrections = 0;
};

/// A tool whose failures go to a corrector, which supplies new arguments. It has the name of its policy.
template <class Arguments, class T, class Driver = Blocking>
class ReflectingTool {
 public:
  /// `tool` is an operation that takes `const Arguments&`. `corrector` takes `const Guidance&` and
  /// `const Arguments&`, and returns new Arguments, or an empty std::optional to give up. Both may also take
  /// a `const Attempt&`.
  template <class Tool, class Corrector>
  ReflectingTool(Policy policy, Tool tool, Corrector corrector) {
    Parts& parts = parts_.edit();
    parts.corrector_policy = Policy::once(policy.name() + " corrector");
    parts.policy = std::move(policy);
    parts.effect = detail::effect_of(tool);
    parts.tool = [held = detail::shared(std::move(tool))](const Arguments& arguments,
                                                          const Attempt& attempt) {
      return Driver::template invoke<T>(*held, attempt, arguments);
    };
    parts.corrector = [held = detail::shared(std::move(corrector))](
                          const Guidance& guidance, const Arguments& arguments, const Attempt& attempt) {
      return Driver::template invoke<Correction>(*held, attempt, guidance, arguments);
    };
  }

  /// Finds a failure inside a result that looks normal.
  ReflectingTool& inspect(std::function<std::optional<Error>(const T&)> inspect) {
    parts_.edit().inspect = std::move(inspect);
    return *this;
  }

  /// Spells the arguments for guidance and events.
  ReflectingTool& show(std::function<std::string(const Arguments&)> show) {
    parts_.edit().show = std::move(show);
    return *this;
  }

  /// Corrected arguments are another request, so they get another key, and a write of unknown fate is not
  /// corrected. One tool may serve many calls at once.
  typename Driver::template Task<Result<Reflected<T>>> run(Reflector reflector, Arguments arguments,
                                                           Context context = Context()) const {
    return Driver::drive(Loop(*this, std::move(reflector), std::move(arguments), std::move(context)));
  }

 private:
  using Correction = std::optional<Arguments>;
  template <class Value>
  using Task = typename Driver::template Task<Result<Value>>;

  struct Parts {
    Policy policy = Policy();
    Effect effect = Effect::unkeyed_write;
    Policy corrector_policy = Policy();
    std::function<Task<T>(const Arguments&, const Attempt&)> tool;
    std::function<Task<Correction>(const Guidance&, const Arguments&, const Attempt&)> corrector;
    std::function<std::optional<Error>(const T&)> inspect;
    std::function<std::string(const Arguments&)> show;
  };

  class Loop {
   public:
    using Outcome = Result<Reflected<T>>;

    Loop(const ReflectingTool& tool, Reflector reflector, Arguments arguments, Context context)
        : parts_(tool.parts_),
          reflector_(std::move(reflector)),
          arguments_(std::move(arguments)),
          context_(std::move(context)),
          first_key_(context_.key) {
      detail::enclose(context_, parts_->effect, detail::Course::chosen);
    }

    std::optional<typename Driver::Job> next() {
      if (outcome_) return std::nullopt;
      if (guidance_) {
        return Driver::template job<Correction>(
            parts_->corrector_policy, Effect::read,
            [this](const Attempt& attempt) { return parts_->corrector(*guidance_, arguments_, attempt); },
            context_, [this](Result<Correction> result) { corrected(std::move(result)); });
      }
      if (parts_->show) context_.inputs = parts_->show(arguments_);
      return Driver::template job<T>(
          parts_->policy, parts_->effect,
          [this](const Attempt& attempt) { return parts_->tool(arguments_, attempt); }, context_,
          [this](Result<T> result) { called(std::move(result)); });
    }

    Outcome finish() { return std::move(*outcome_); }

   private:
    const std::string& name() const { return parts_->policy.name(); }

    void called(Result<T> result) {
      if (!result) return failed(std::move(result).error());
      if (auto hidden = parts_->inspect ? parts_->inspect(result.value()) : std::nullopt) {
        hidden->source = name();
        return failed(std::move(*hidden));
      }
      reflector_.succeeded(name());
      outcome_.emplace(Reflected<T>{std::move(result).value(), {}, corrections_});
    }

    void failed(Error error) {
      // Other arguments cure none of these, and a corrected call would come before a Retry-After.
      const bool unrelated = error.kind == ErrorKind::cancelled || error.kind == ErrorKind::refused ||
                             error.kind == ErrorKind::throttled || error.retry_after;
      if (unrelated || detail::may_stand(parts_->effect, error)) {
        outcome_.emplace(std::move(error));
        return;
      }
      guidance_ = reflector_.failed(name(), context_.inputs, std::move(error));
      const bool exhausted = guidance_->exhausted();
      detail::emit(context_, {"reflect", exhausted ? "exhausted" : "guided", name(), guidance_->failure,
                              &guidance_->error});
      if (!exhausted) return;
      if (reflector_.options().stop_with_message) {
        outcome_.emplace(Reflected<T>{std::nullopt, std::move(guidance_->text), corrections_});
      } else {
        outcome_.emplace(std::move(guidance_->error));
      }
    }

    void corrected(Result<Correction> result) {
      Error error = std::move(guidance_->error);
      guidance_.reset();
      if (result && result.value()) {
        arguments_ = *std::move(result).value();
        ++corrections_;
        if (!first_key_.empty()) context_.key = first_key_ + "-r" + std::to_string(corrections_);
        return;
      }
      if (!result) {
        Error other = std::move(result).error();
        if (other.kind == ErrorKind::cancelled) std::swap(error, other);
        error.suppressed.push_back(std::move(other));
      }
      outcome_.emplace(std::move(error));
    }

    detail::CopyOnWrite<Parts> parts_;
    Reflector reflector_;
    Arguments arguments_;
    Context context_;
    std::string first_key_;
    int corrections_ = 0;
    std::optional<Guidance> guidance_;
    std::optional<Outcome> outcome_;
  };

  detail::CopyOnWrite<Parts> parts_;
};

}  // namespace brownout::resilience
