#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/clocks/warp/controller.hpp"

// The least that a controller needs around it: keepers, an event loop and an upstream. Unlike a result
// file it shows how much time was skipped, and that figure is exact however busy the machine is.
namespace brownout::warp::rig {

using namespace std::chrono_literals;

struct Plan {
  /// For `sh -c`. It finds the upstream in PORT and URL, a blackhole in HOLE, the subjects' sources in
  /// SOURCES and their programs in PATH. The upstream answers /STATUS/MILLISECONDS, that late; status 0 is
  /// silence.
  std::string command;
  std::map<std::string, std::string> environment;
  int calls = 1;  ///< at once
  Duration limit = 1h;
  Duration blackhole_ends = forever;
  bool stops_on_distrust = true;
  std::function<bool()> hangs_up;  ///< asked at each request; true closes the connection instead
  std::function<void(Controller&, const std::string& output)> each_turn;
};

struct Reading {
  Duration now{};
  Duration skipped{};
};

struct Result {
  std::string output;
  bool reached_limit = false;
  std::vector<Reading> requests;
  Reading end;
  Duration starvation{};
  std::string stop_reason;
  bool repeat = false;
};

Result run(const Plan& plan);

/// A loopback listener, and its port.
std::pair<int, std::uint16_t> listen_on_loopback();

}  // namespace brownout::warp::rig
