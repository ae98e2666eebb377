#include <algorithm>

#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// Admits `limit` requests in any stretch of `per`. The memory holds when the recent ones were admitted.
class RateLimit final : public Fault {
 public:
  explicit RateLimit(Settings& settings)
      : limit_(settings.integer("limit", 1, 1'000'000).value_or(1)),
        per_(settings.duration("per").value_or(std::chrono::seconds{1})) {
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
    const auto wait = std::chrono::ceil<std::chrono::seconds>(next_opening(memory) - context.now);
    delivery.reply = usual_error(context.api, 429);
    delivery.reply->headers.emplace_back("Retry-After",
                                         std::to_string(std::max<std::int64_t>(wait.count(), 1)));
    delivery.fails = true;
  }

 private:
  Duration next_opening(const FaultMemory& memory) const {
    return memory.moments[memory.moments.size() - limit_] + per_;
  }

  std::size_t limit_;
  Duration per_;
};

}  // namespace

FaultPointer rate_limit(Settings& settings) { return std::make_shared<RateLimit>(settings); }

}  // namespace brownout::faults
