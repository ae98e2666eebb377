#include "harness/serve/served_calls.hpp"

#include <utility>

#include "core/base/bad_input.hpp"

namespace brownout {

void ServedCalls::end(Call call, Duration now) {
  constexpr std::size_t most_calls = 100'000;
  constexpr std::size_t most_output = 64 << 20;
  if (calls_.size() == most_calls || output_bytes_ + call.output.size() > most_output)
    throw BadInput(
        "a run has at most 100,000 calls and 64 MiB of their output. Start another with POST /run");
  output_bytes_ += call.output.size();
  call.start = std::exchange(start_, now);
  call.end = now;
  calls_.push_back(std::move(call));
}

void ServedCalls::add_to(Run& run) const {
  run.calls = calls_;
  for (auto& exchange : run.exchanges) exchange.call = exchange.call < ended() ? exchange.call + 1 : 0;
}

}  // namespace brownout
