#pragma once

#include <optional>
#include <string_view>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/error.hpp>

namespace brownout::resilience::detail {

/// The parts of an event that do not come from the context.
struct Note {
  std::string_view component;
  std::string_view action;
  std::string_view name;
  int attempt = 0;
  const Error* error = nullptr;
  std::optional<Duration> wait = {};
  std::string_view detail = {};
};

/// Does nothing without a sink.
void emit(const Context& context, const Note& note);

/// Holds back the first exception of a context's sink, so that it cannot skip an undo.
class SinkGuard {
 public:
  explicit SinkGuard(Context& context);

  std::exception_ptr thrown() const;

 private:
  struct Caught;
  std::shared_ptr<Caught> caught_;
};

}  // namespace brownout::resilience::detail
