#include "mocks/faults/fault.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout::faults {
namespace {

/// HTTP lets any server answer a Range with a 200 and the whole body.
class IgnoreRange final : public Fault {
 public:
  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::none; }
  bool ignores_range() const override { return true; }
  bool fires(const FaultContext& context, FaultMemory&) const override {
    return context.request && find_header(context.request->request().head.headers, "Range");
  }
  void apply(Delivery&, const FaultContext&, FaultMemory&) const override {}
};

}  // namespace

FaultPointer ignore_range(Settings&) { return std::make_shared<IgnoreRange>(); }

}  // namespace brownout::faults
