#include "harness/lab/run_ending.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace brownout {

void mark_still_held(Run& run) {
  for (auto& exchange : run.exchanges) {
    if (exchange.ending != Ending::client_left || exchange.call == 0) continue;
    const Call& call = run.calls.at(exchange.call - 1);
    if (call.stopped() && exchange.end > call.end) exchange.ending = Ending::open;
  }
}

void cut_idle_end(Run& run, Duration settle) {
  Duration last{};
  for (const Call& call : run.calls) last = std::max(last, call.end);
  for (const Exchange& exchange : run.exchanges) last = std::max(last, exchange.end);
  for (const Effect& effect : run.effects) last = std::max(last, effect.commit);
  for (const Kill& kill : run.kills) last = std::max(last, kill.restarted_at.value_or(kill.at));
  run.duration = std::min(run.duration, last + settle);
  std::erase_if(run.windows, [&](const FaultWindow& window) { return window.from > run.duration; });
  for (FaultWindow& window : run.windows) window.until = std::min(window.until, run.duration);
}

void add_long_outputs(std::vector<Call>& calls, LeftFiles& left) {
  for (std::size_t i = 0; i < calls.size(); ++i) {
    auto output = std::exchange(calls[i].printed.as_file, std::nullopt);
    if (!output) continue;
    output->path = calls.size() == 1 ? "its output" : fmt::format("the output of call {}", i + 1);
    left.files.insert(std::ranges::upper_bound(left.files, output->path, {}, &LeftFile::path), *output);
  }
}

std::optional<std::string> why_mostly_real(Duration passed, Duration skipped, Duration held) {
  const Duration real = passed - skipped;
  if (real < std::chrono::seconds{10} || real < skipped) return std::nullopt;
  return fmt::format("a run passed mostly in real time, since {}",
                     held > real / 2
                         ? "a server that brownout did not start was at work, or its own clock mattered"
                         : "the subject or its servers kept a CPU busy, or woke too often to skip ahead");
}

}  // namespace brownout
