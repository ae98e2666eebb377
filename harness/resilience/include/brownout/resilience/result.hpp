#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <brownout/resilience/error.hpp>

namespace brownout::resilience {

/// A value or an error. The caller chooses what failure means: `value()` throws, `error()` hands the error
/// over, and `or_nothing()` drops it.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class From = T>
    requires(std::convertible_to<From, T> && !std::same_as<std::remove_cvref_t<From>, Result> &&
             !std::same_as<std::remove_cvref_t<From>, Error>)
  Result(From&& value) : content_(std::in_place_index<0>, std::forward<From>(value)) {}
  Result(Error error) : content_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return content_.index() == 0; }
  explicit operator bool() const { return ok(); }

  const T& value() const& {
    if (!ok()) throw Failure(error());
    return std::get<0>(content_);
  }
  T value() && {
    if (!ok()) throw Failure(error());
    return std::get<0>(std::move(content_));
  }

  /// Throws std::bad_variant_access if there is no error.
  const Error& error() const& { return std::get<1>(content_); }
  Error error() && { return std::get<1>(std::move(content_)); }

  std::optional<T> or_nothing() && {
    if (!ok()) return std::nullopt;
    return std::get<0>(std::move(content_));
  }

 private:
  std::variant<T, Error> content_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : content_(std::move(error)) {}

  bool ok() const { return content_.index() == 0; }
  explicit operator bool() const { return ok(); }

  void value() const {
    if (!ok()) throw Failure(error());
  }

  const Error& error() const& { return std::get<1>(content_); }
  Error error() && { return std::get<1>(std::move(content_)); }

 private:
  std::variant<std::monostate, Error> content_;
};

}  // namespace brownout::resilience
