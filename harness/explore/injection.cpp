#include "harness/explore/injection.hpp"

#include <array>

#include <fmt/format.h>

#include "harness/scenario/toml/writer.hpp"

namespace brownout {

std::span<const ExploreFault> explore_faults() {
  static constexpr auto all = std::to_array<ExploreFault>({
      {"503", "503", "gets a 503", "kind = \"status\"\nstatus = 503\n"},
      {"rejected", "422", "is rejected with a 422", "kind = \"status\"\nstatus = 422\n"},
      {"request_lost", "request lost", "is lost on its way", "kind = \"reset\"\n"},
      {"reply_lost", "reply lost", "commits and loses its reply", "kind = \"reset\"\ncommit = true\n", true},
      {"malformed", "bad JSON", "gets broken JSON", "kind = \"malformed_json\"\n"},
      {"hang", "hang", "is carried out but never answered", "kind = \"hang\"\ncommit = true\n"},
      {"late_commit", "late commit", "loses its connection and commits five minutes later",
       "kind = \"reset\"\ncommit = \"5m\"\n", true, true},
  });
  return all;
}

std::string fault_text(const Injection& injection, const MockSpec& mocks) {
  std::string text = fmt::format("[[fault]]\non = {}\n{}", toml_string(mocks.routes[injection.route].name),
                                 explore_faults()[injection.fault].keys);
  if (injection.chain != 0) text += fmt::format("chain = {}\n", injection.chain);
  // One on every attempt needs no count: the faults above it take the earlier attempts.
  if (injection.every_attempt) return text;
  return text +
         fmt::format("{}nth = {}\n", injection.chain != 0 ? "count = \"chain\"\n" : "", injection.attempt);
}

std::string request_name(const Injection& injection, const MockSpec& mocks) {
  std::string name = mocks.routes[injection.route].name;
  if (injection.chain > 1) name += fmt::format(" #{}", injection.chain);
  return injection.attempt == 1 ? name : fmt::format("retry {} of {}", injection.attempt - 1, name);
}

std::string describe(const Injection& injection, const MockSpec& mocks) {
  const auto* often = !injection.every_attempt ? ""
                      : injection.attempt == 1 ? " every time"
                                               : " from then on";
  return fmt::format("{} {}{}", request_name(injection, mocks), explore_faults()[injection.fault].phrase,
                     often);
}

}  // namespace brownout
