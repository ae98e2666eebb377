#include "harness/frames/stack_dump.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

/// The functions in which clients wait for the head of a reply.
bool waits_for_reply(const Frame& frame) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"net/http.(*persistConn).roundTrip", "ClientConn).roundTrip", "ClientConn).RoundTrip",
       "Stream).waitOnHeader", "jdk.internal.net.http.HttpClientImpl.send",
       "sun.net.www.http.HttpClient.parseHTTP", "ExchangeCodec.readResponseHeaders",
       "HttpRequestExecutor.execute", "ClientCalls.blockingUnaryCall"});
  return std::ranges::any_of(names, [&](auto name) { return frame.function.ends_with(name); });
}

/// `place` is "file:12", and anything may follow the number.
Frame frame_at(std::string_view place, std::string_view function) {
  const auto colon = place.rfind(':');
  Frame frame{.file = std::string(place.substr(0, colon)), .function = std::string(function)};
  if (colon != std::string_view::npos) std::from_chars(place.begin() + colon + 1, place.end(), frame.line);
  return frame;
}

/// "\tat shop.Pay.charge(Pay.java:12)"
Frame java_frame(std::string_view line) {
  const auto call = trimmed(line).substr(3);
  const auto open = std::min(call.find('('), call.size() - 1);
  return frame_at(call.substr(open + 1), call.substr(0, open));
}

/// "main.charge(0x1, {0x2})" or "created by main.main in goroutine 1", and below it "\t/src/pay.go:12 +0x1d".
Frame go_frame(std::string_view above, std::string_view line) {
  constexpr std::string_view creator = "created by ";
  const bool is_creator = above.starts_with(creator);
  if (is_creator) above.remove_prefix(creator.size());
  return frame_at(line.substr(1), above.substr(0, is_creator ? above.find(' ') : above.rfind('(')));
}

std::vector<Stack> stacks_in(std::string_view output) {
  std::vector<Stack> stacks(1);
  std::string_view above;
  for (const std::string_view line : lines_of(output)) {
    if (line.empty() && !stacks.back().empty()) stacks.emplace_back();
    if (line.starts_with("\tat ") && line.ends_with(')')) {
      stacks.back().push_back(java_frame(line));
    } else if (line.starts_with('\t') && line.find(".go:") != std::string_view::npos) {
      stacks.back().push_back(go_frame(above, line));
    }
    above = line;
  }
  return stacks;
}

}  // namespace

bool has_whole_dump(std::string_view output) {
  // After the threads come the JVM's totals, and Go's registers on x86-64 or ARM.
  return std::ranges::any_of(std::array{"\nJNI global ref", "\nrflags ", "\nfault   0x"},
                             [&](const char* mark) { return output.find(mark) != std::string_view::npos; });
}

Stack waiting_stack_in(std::string_view output) {
  auto stacks = stacks_in(output);
  std::erase_if(stacks, [](const Stack& stack) { return std::ranges::none_of(stack, waits_for_reply); });
  const bool is_clear = !stacks.empty() && std::ranges::count(stacks, stacks.front()) == std::ssize(stacks);
  return is_clear ? std::move(stacks.front()) : Stack{};
}

}  // namespace brownout
