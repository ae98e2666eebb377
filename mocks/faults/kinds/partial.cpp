#include <algorithm>

#include "mocks/batches/batch.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/limits.hpp"

namespace brownout::faults {
namespace {

/// A batch is answered with 200, and some of its items are not carried out.
class Partial final : public Fault {
 public:
  explicit Partial(Settings& settings) : places_(settings.ordinals("items", limits::batch_items)) {}

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::soft_error; }

  std::string_view lacks(const RouteSpec& route, const UpstreamSpec& upstream) const override {
    return route.batch && !upstream.proxy ? "" : "a mock route with `batch`";
  }

  bool fires(const FaultContext& context, FaultMemory&) const override {
    if (!context.request->route()) return false;
    const auto count = std::ssize(items_in(*context.request));
    return count > 0 && (places_.empty() || std::ranges::min(places_) <= count);
  }

  bool fails_item(std::size_t place, std::size_t count) const override {
    // In the middle, a client that confuses its places is found out.
    return places_.empty() ? place == count / 2
                           : std::ranges::count(places_, static_cast<std::int64_t>(place) + 1) > 0;
  }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override { delivery.fails = true; }

 private:
  std::vector<std::int64_t> places_;
};

}  // namespace

FaultPointer partial(Settings& settings) { return std::make_shared<Partial>(settings); }

}  // namespace brownout::faults
