#include "harness/serve/served_calls.hpp"

#include <utility>

#include "core/base/bad_input.hpp"

namespace brownout {

void ServedCalls::end(ReportedCall reported, Duration now) {
  constexpr std::size_t most_calls = 100'000;
  constexpr std::size_t most_output = 64 << 20;
  if (calls_.size() == most_calls || output_bytes_ + reported.call.output.size() > most_output)
    throw BadInput(
        "a run has at most 100,000 calls and 64 MiB of their output. Start another with POST /run");
  output_bytes_ += reported.call.output.size();
  lacks_output_ = lacks_output_ || !reported.has_output;
  lacks_status_ = lacks_status_ || reported.call.status == 0;
  reported.call.start = std::exchange(start_, now);
  reported.call.end = now;
  calls_.push_back(std::move(reported.call));
}

void ServedCalls::add_to(Run& run) const {
  run.calls = calls_;
  for (auto& exchange : run.exchanges) exchange.call = exchange.call < ended() ? exchange.call + 1 : 0;
}

void ServedCalls::leave_out_untold(Expectations& expect) const {
  if (lacks_output_) {
    expect.output_contains.clear();
    expect.output_lacks.clear();
  }
  if (lacks_status_) expect.statuses.clear();
}

}  // namespace brownout
