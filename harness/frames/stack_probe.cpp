#include "harness/frames/stack_probe.hpp"

#include <algorithm>
#include <csignal>

#include "harness/frames/stack_dump.hpp"
#include "harness/process/socket_owner.hpp"

namespace brownout {

using namespace std::chrono_literals;

void StackProbe::instrument(Launch& launch) {
  hooks_.add_hooks_to(launch.environment);
  launch.on_output = [this](std::string_view piece) { take_output(piece); };
}

bool StackProbe::holds_request(const Exchange& exchange, std::uint16_t client_port) {
  if (exchange.id == 0 || held_ != 0 || is_done_) return false;
  const auto noted = hooks_.take(exchange, client_port);
  if (noted) stacks_[exchange.id] = *noted;
  if (!options_.may_end_subject || !options_.is_wanted(options_.history())) return false;
  const auto owner = noted || exchange.is_bytes()
                         ? std::nullopt
                         : owner_of_port(client_port, has_in_environment(hooks_.mark()));
  is_done_ = !owner || !dumps_stacks_on_sigquit(*owner);
  if (is_done_) return false;
  held_ = exchange.id;
  ask_for_dump_later(client_port);
  return true;
}

void StackProbe::ask_for_dump_later(std::uint16_t client_port) {
  alarm_.set(options_.clock.now() + 20ms, [=, this] { ask_for_dump(client_port); });
}

/// A dump does not say which stack waits for which request, so the others have to be over.
void StackProbe::ask_for_dump(std::uint16_t client_port) {
  constexpr Duration patience = 3s;
  const auto& exchanges = options_.history().exchanges;
  const Exchange& held = exchanges[held_ - 1];
  is_done_ = held.ending != Ending::open || options_.clock.now() > held.start + patience;
  if (is_done_) return;
  if (std::ranges::count(exchanges, Ending::open, &Exchange::ending) > 1)
    return ask_for_dump_later(client_port);
  dump_.emplace();
  if (const auto owner = owner_of_port(client_port, has_in_environment(hooks_.mark()))) kill(*owner, SIGQUIT);
  // A program may catch the signal, or send its output elsewhere.
  alarm_.set(options_.clock.now() + patience, [this] { is_done_ = true; });
}

void StackProbe::take_output(std::string_view piece) {
  constexpr std::size_t most_bytes = 4 << 20;
  if (!dump_ || is_done_) return;
  *dump_ += piece;
  constexpr std::size_t longest_mark = 32;
  const std::size_t news = std::min(dump_->size(), piece.size() + longest_mark);
  is_done_ =
      dump_->size() > most_bytes || has_whole_dump(std::string_view(*dump_).substr(dump_->size() - news));
}

std::map<int, Stack> StackProbe::stacks() const {
  auto all = stacks_;
  if (dump_ && has_whole_dump(*dump_)) all[held_] = waiting_stack_in(*dump_);
  return all;
}

}  // namespace brownout
