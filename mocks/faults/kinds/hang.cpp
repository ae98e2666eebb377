#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

class Hang final : public Fault {
 public:
  explicit Hang(Settings& settings) : at_(choice_or(settings, "at", {"headers", "body"}, At::headers)) {}

  Needs needs() const override { return at_ == At::body ? Needs::head : Needs::nothing; }

  Symptom symptom() const override { return Symptom::hang; }

  bool works_on_bytes() const override { return at_ == At::headers; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    // The head of a reply without a body is all of it.
    if (!context.has_body) delivery.reply.reset();
    delivery.share = 0;
    delivery.finish = Finish::hang;
    delivery.fails = true;
  }

 private:
  enum class At { headers, body };
  At at_;
};

}  // namespace

FaultPointer hang(Settings& settings) { return std::make_shared<Hang>(settings); }

}  // namespace brownout::faults
