#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tests/support/wire.hpp"

namespace brownout {

struct Send {
  std::string request;
  Sent sent;
};

/// A request, a wait, or the end of a call.
using Move = std::variant<const char*, Send, Duration, Outcome>;

/// The result of a client that makes these moves.
inline ScenarioResult play(const std::string& toml, const std::vector<Move>& moves) {
  Wire wire(toml);
  for (const auto& move : moves) {
    if (const auto* request = std::get_if<const char*>(&move)) wire.send(*request);
    if (const auto* send = std::get_if<Send>(&move)) wire.send(send->request, send->sent);
    if (const auto* span = std::get_if<Duration>(&move)) wire.wait(*span);
    if (const auto* outcome = std::get_if<Outcome>(&move)) wire.end_call(*outcome);
  }
  return wire.judge();
}

/// What one check makes of them: "pass", "fail" or "skip".
inline std::string_view status(std::string_view check, const std::string& toml,
                               const std::vector<Move>& moves) {
  return name_of(check_named(play(toml, moves), check).status);
}

inline constexpr Outcome succeeds = Outcome::success;
inline constexpr Outcome fails = Outcome::failure;
inline constexpr const char* get = "GET /a";

}  // namespace brownout
