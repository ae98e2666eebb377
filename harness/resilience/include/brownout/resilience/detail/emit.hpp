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

}  // namespace brownout::resilience::detail
