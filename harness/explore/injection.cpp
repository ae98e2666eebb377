#include "harness/explore/injection.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/scenario/toml/writer.hpp"

namespace brownout {

std::string fault_text(const Injection& injection, const MockSpec& mocks) {
  std::string text = fmt::format("[[fault]]\non = {}\n{}", toml_string(mocks.routes[injection.route].name),
                                 request_faults()[injection.fault].keys);
  if (!injection.sent.empty()) text += fmt::format("when_sent = {}\n", toml_string(injection.sent));
  // A service may need the route in order to start.
  if (injection.calls != 0) text += "from_call = 1\n";
  if (injection.chain != 0) text += fmt::format("chain = {}\n", injection.chain);
  // One on every attempt needs no count: the faults above it take the earlier attempts.
  if (injection.every_attempt) return text;
  return text +
         fmt::format("{}nth = {}\n", injection.chain != 0 ? "count = \"chain\"\n" : "", injection.attempt);
}

std::string request_name(const Injection& injection, const MockSpec& mocks) {
  std::string name = mocks.routes[injection.route].name;
  if (mocks.relays_bytes(injection.route)) {
    const auto* unnamed = injection.chain == 0 && injection.every_attempt ? "each exchange" : "exchange";
    name = fmt::format("{} on {}", injection.sent.empty() ? unnamed : injection.sent,
                       mocks.upstreams[mocks.routes[injection.route].upstream].name);
  }
  if (injection.chain > 1) name += fmt::format(" #{}", injection.chain);
  return injection.attempt == 1 ? name : fmt::format("retry {} of {}", injection.attempt - 1, name);
}

std::string describe(const Injection& injection, const MockSpec& mocks) {
  if (injection.calls != 0) {
    return fmt::format("{} {} throughout {}", request_name(injection, mocks),
                       request_faults()[injection.fault].phrase, counted(injection.calls, "call"));
  }
  const auto* often = !injection.every_attempt ? ""
                      : injection.attempt == 1 ? " every time"
                                               : " from then on";
  return fmt::format("{} {}{}", request_name(injection, mocks), request_faults()[injection.fault].phrase,
                     often);
}

}  // namespace brownout
