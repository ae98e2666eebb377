#include <array>
#include <atomic>

#include <brownout/resilience/detail/foreign_errors.hpp>
#include <brownout/resilience/error.hpp>
#include <fmt/format.h>

#include "without_effect.hpp"

namespace brownout::resilience {
namespace {

std::atomic<detail::ForeignClassifier> foreign_classifier{nullptr};

using detail::without_effect;

Error unexpected_exception(std::string message) {
  return {.type = "exception", .message = std::move(message)};
}

Error classify_by_default(const std::exception_ptr& exception) {
  try {
    if (const detail::ForeignClassifier foreign = foreign_classifier.load()) return foreign(exception);
    std::rethrow_exception(exception);
  } catch (const Failure& failure) {
    return failure.error();
  } catch (const std::system_error& error) {
    return Error::from_code(error.code(), error.what());
  } catch (const std::exception& error) {
    return unexpected_exception(error.what());
  } catch (...) {
    return unexpected_exception("an exception that is not a std::exception");
  }
}

Error classify_by(const Classifier& classifier, const std::exception_ptr& exception) {
  try {
    if (std::optional<Error> error = classifier(exception)) return std::move(*error);
  } catch (...) {
    if (std::current_exception() != exception) {
      Error error = classify_by_default(exception);
      error.suppressed.push_back(classify(std::current_exception()));
      return error;
    }
  }
  return classify_by_default(exception);
}

}  // namespace

bool detail::set_foreign_classifier(ForeignClassifier classifier) noexcept {
  foreign_classifier = classifier;
  return true;
}

std::string_view name_of(ErrorKind kind) {
  constexpr std::array<std::string_view, 5> names{"transient", "throttled", "permanent", "refused",
                                                  "cancelled"};
  return names.at(static_cast<std::size_t>(kind));
}

Error Error::transient(std::string type, std::string message) {
  return {.kind = ErrorKind::transient, .type = std::move(type), .message = std::move(message)};
}

Error Error::throttled(std::string message, std::optional<Duration> retry_after) {
  Error error = without_effect(ErrorKind::throttled, "throttled", std::move(message));
  error.retry_after = retry_after;
  return error;
}

Error Error::permanent(std::string type, std::string message) {
  return without_effect(ErrorKind::permanent, std::move(type), std::move(message));
}

Error Error::invalid_reply(std::string message) { return transient("invalid_reply", std::move(message)); }

Error Error::not_applied(std::string type, std::string message) {
  return without_effect(ErrorKind::transient, std::move(type), std::move(message));
}

std::string describe(const Error& error) {
  std::string text = error.source.empty() ? "" : error.source + ": ";
  text += error.message.empty() ? error.type : error.message;
  if (error.attempts > 1) text += fmt::format(" (after {} attempts)", error.attempts);
  for (const Error& other : error.suppressed) text += "; also " + describe(other);
  for (const Error& undo : error.failed_undos) text += "; undo failed: " + describe(undo);
  return text;
}

Failure::Failure(Error error)
    : std::runtime_error(describe(error)), error_(std::make_shared<const Error>(std::move(error))) {}

Error classify(const std::exception_ptr& exception, const Classifier& classifier) {
  if (!exception) throw std::invalid_argument("classify: there is no exception");
  Error error = classifier ? classify_by(classifier, exception) : classify_by_default(exception);
  if (!error.cause) error.cause = exception;
  return error;
}

}  // namespace brownout::resilience
