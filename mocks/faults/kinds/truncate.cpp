#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

class Truncate final : public Fault {
 public:
  explicit Truncate(Settings& settings) : keep_(settings.number("keep", 0, 1).value_or(0.5)) {
    if (keep_ == 1)
      settings.report_error("keep", "keeping the whole body cuts nothing", "write a share below 1");
  }

  Needs needs() const override { return Needs::head; }

  Symptom symptom() const override { return Symptom::cut_body; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    // With no body to cut, only the loss of the whole reply is something that a client can notice.
    if (!context.has_body) delivery.reply.reset();
    delivery.share = keep_;
    delivery.finish = Finish::cut;
    delivery.fails = true;
  }

 private:
  double keep_;
};

}  // namespace

FaultPointer truncate(Settings& settings) { return std::make_shared<Truncate>(settings); }

}  // namespace brownout::faults
