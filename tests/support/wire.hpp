#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

using namespace std::chrono_literals;

struct Sent {
  std::string body;
  Pairs headers;
  Duration patience = 1h;  ///< the client leaves after this long
};

inline Sent keyed(std::string key, std::string body = "{}") {
  return {std::move(body), {{"Idempotency-Key", std::move(key)}}};
}

struct Got {
  int status = 0;
  Pairs headers;
  std::string body;
  bool whole = false;
  Duration took{};
};

/// A scenario's upstreams on the virtual clock, with the test as their client, one request at a time.
class Wire {
 public:
  explicit Wire(const std::string& toml, std::uint64_t seed = 0);
  ~Wire();

  /// `request` is "METHOD /path" to the first upstream, or "upstream METHOD /path".
  Got send(const std::string& request, const Sent& sent = {});
  /// The same, but it is left to go on by itself.
  void send_aside(const std::string& request, const Sent& sent = {});
  /// Writes the pieces on one connection, and gives all that comes back.
  std::string send_raw(const std::vector<std::string>& pieces);
  void wait(Duration span);

  /// A call begins with the first request after the last one's end.
  void end_call(Outcome outcome, Call call = {});
  /// Ends the run, and a call that is open as a success.
  ScenarioResult judge();

 private:
  class Inside;
  std::unique_ptr<Inside> inside_;
};

const CheckResult& check_named(const ScenarioResult& result, std::string_view id);
/// The ids of the checks that failed, with spaces between.
std::string failed_in(const ScenarioResult& result);
/// The chain of each exchange, as in "1 1 2".
std::string chains_in(const ScenarioResult& result);

/// An upstream "shop" with book, cancel and list routes, one "cars" with book and cancel, and one "bus" that
/// stands in for that.
extern const char* const travel;

}  // namespace brownout
