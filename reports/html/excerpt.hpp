#pragma once

#include <set>
#include <string>

#include <fmt/format.h>

#include "core/model/history.hpp"

namespace brownout::html {

/// The part of a run that the page shows.
struct Excerpt {
  const Run* run = nullptr;
  int number = 0;
  std::string anchor;       ///< the run's id in the page
  std::set<int> exchanges;  ///< each is in the run
  std::set<int> evidence;   ///< those of them that a failed check names
  bool several_upstreams = false;

  const Exchange& exchange(int id) const { return run->exchanges.at(id - 1); }

  /// The exchange's id in the page, or nothing if it is not shown.
  std::string anchor_of(int id) const {
    return exchanges.contains(id) ? fmt::format("{}-x{}", anchor, id) : "";
  }
};

/// The class that an exchange is drawn with.
inline std::string_view tone_of(const Exchange& exchange) {
  if (exchange.failed || exchange.permanent) return "bad";
  // A database's answer has no status.
  const bool answered = exchange.status > 0 ? exchange.status < 400 : exchange.ending == Ending::replied;
  return answered && exchange.fault.empty() ? "good" : "odd";
}

inline std::string_view tone_of(Outcome outcome) {
  return name_in(std::array<std::string_view, 3>{"good", "odd", "bad"}, outcome);
}

}  // namespace brownout::html
