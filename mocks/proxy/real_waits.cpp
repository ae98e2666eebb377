#include "mocks/proxy/real_waits.hpp"

#include <algorithm>
#include <utility>

namespace brownout {

void RealWaits::Hold::extend_to(Duration moment) {
  if (!until_) clock_.hold();
  until_ = std::max(until_.value_or(moment), moment);
  alarm_.set(*until_, [this] { end(); });
}

void RealWaits::Hold::end() {
  alarm_.cancel();
  if (std::exchange(until_, std::nullopt)) clock_.release();
}

void RealWaits::answered(int status, std::optional<Duration> hint) {
  if (hint) return hint_.extend_to(clock_.now() + *hint);
  if ((status != 429 && status < 500) || recovering_since_ || patience_ <= Duration::zero()) return;
  recovering_since_ = clock_.now();
  recovery_.extend_to(clock_.now() + patience_);
}

void RealWaits::asked() {
  if (const auto since = std::exchange(recovering_since_, std::nullopt)) patience_ -= clock_.now() - *since;
  recovery_.end();
}

}  // namespace brownout
