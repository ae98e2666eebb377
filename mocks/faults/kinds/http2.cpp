#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// Ends a stream or its connection in one of the ways that HTTP/2 has, with no reply.
class Http2Ending final : public Fault {
 public:
  Http2Ending(Finish finish, Symptom symptom) : finish_(finish), symptom_(symptom) {}

  Symptom symptom() const override { return symptom_; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    delivery.finish = finish_;
    delivery.fails = true;
  }

 private:
  Finish finish_;
  Symptom symptom_;
};

}  // namespace

FaultPointer refuse_stream(Settings&) {
  return std::make_shared<Http2Ending>(Finish::refuse_stream, Symptom::unprocessed);
}
FaultPointer reset_stream(Settings&) {
  return std::make_shared<Http2Ending>(Finish::reset_stream, Symptom::dropped);
}
FaultPointer goaway(Settings&) { return std::make_shared<Http2Ending>(Finish::goaway, Symptom::unprocessed); }
FaultPointer freeze(Settings&) { return std::make_shared<Http2Ending>(Finish::freeze, Symptom::hang); }

}  // namespace brownout::faults
