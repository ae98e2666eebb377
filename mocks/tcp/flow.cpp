#include "mocks/tcp/flow.hpp"

#include "mocks/limits.hpp"

namespace brownout {

bool Flow::pass(std::string_view bytes) {
  if (is_shut_ || !to_ || bytes.empty()) return false;
  is_held_ ? void(waiting_ += bytes) : to_->write(bytes);
  pace();
  return !is_held_;
}

void Flow::hold_until(Duration moment) {
  is_held_ = true;
  release_.set(moment, [this] {
    is_held_ = false;
    const std::string bytes = std::exchange(waiting_, {});
    if (to_ && !bytes.empty()) to_->write(bytes);
    pace();
    on_released_(to_ && !bytes.empty());
  });
}

void Flow::pace() {
  if (from_) from_->pause(is_backed_up_ || (to_ && waiting_.size() + to_->backlog() > limits::backlog_bytes));
}

}  // namespace brownout
