#include <algorithm>

#include "mocks/apis/api.hpp"
#include "mocks/faults/error_maker.hpp"

namespace brownout::faults {
namespace {

/// Admits `limit` requests in any stretch of `per`. The memory holds when the recent ones were admitted.
class RateLimit final : public Fault {
 public:
  explicit RateLimit(Settings& settings)
      : limit_(settings.integer("limit", 1, 1'000'000).value_or(1)),
        per_(settings.duration("per").value_or(std::chrono::seconds{1})),
        status_(settings.integer("status", 400, 599)),
        maker_(settings) {
    if (!settings.has("limit")) {
      settings.report_error("limit", "a rate limit needs a limit", R"(add limit = 5 and per = "1s")");
    }
  }

  bool fires(const FaultContext& context, FaultMemory& memory) const override {
    auto& admitted = memory.moments;
    if (admitted.size() >= limit_ && next_opening(memory) > context.now) return true;
    if (admitted.size() == 2 * limit_)
      admitted.erase(admitted.begin(), admitted.begin() + std::ssize(admitted) / 2);
    admitted.push_back(context.now);
    return false;
  }

  Symptom symptom() const override { return Symptom::error_status; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory& memory) const override {
    const Duration wait =
        std::max<Duration>(next_opening(memory) - context.now - context.delay, std::chrono::milliseconds{1});
    const auto status = static_cast<int>(status_.value_or(429));
    Reply reply = context.api && !status_
                      ? context.api->named_error(NamedError::rate_limit, *context.request)
                      : usual_error(context.api, status, reason_phrase(429), *context.request);
    delivery.reply = maker_.completed(std::move(reply), context, wait);
    delivery.fails = true;
  }

 private:
  Duration next_opening(const FaultMemory& memory) const {
    return memory.moments[memory.moments.size() - limit_] + per_;
  }

  std::size_t limit_;
  Duration per_;
  std::optional<std::int64_t> status_;
  ErrorMaker maker_;
};

}  // namespace

FaultPointer rate_limit(Settings& settings) { return std::make_shared<RateLimit>(settings); }

}  // namespace brownout::faults
