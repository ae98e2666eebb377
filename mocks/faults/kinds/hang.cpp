#include "mocks/faults/fault.hpp"
#include "mocks/faults/strike_point.hpp"

namespace brownout::faults {
namespace {

class Hang final : public Fault {
 public:
  explicit Hang(Settings& settings)
      : at_(choice_or(settings, "at", {"headers", "body"}, At::headers)), after_(settings) {
    if (after_.is_set() && settings.has("at"))
      settings.report_error("at", "`after` says where it hangs", "leave this key out");
    if (after_.is_set()) at_ = At::body;
  }

  Needs needs() const override { return at_ == At::body ? Needs::head : Needs::nothing; }

  Symptom symptom() const override { return Symptom::hang; }

  bool works_on_bytes() const override { return at_ == At::headers; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    after_.cut(delivery, context);
    if (!after_.is_set()) delivery.share = 0;
    delivery.finish = Finish::hang;
    delivery.fails = true;
  }

 private:
  enum class At { headers, body };
  At at_;
  StrikePoint after_;
};

}  // namespace

FaultPointer hang(Settings& settings) { return std::make_shared<Hang>(settings); }

}  // namespace brownout::faults
