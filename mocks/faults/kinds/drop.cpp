#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// Ends the connection once the request is read, with no reply.
class Drop final : public Fault {
 public:
  Drop(Finish finish, std::string_view last_words) : finish_(finish), last_words_(last_words) {}

  Symptom symptom() const override { return last_words_.empty() ? Symptom::dropped : Symptom::not_http; }

  bool works_on_bytes() const override { return true; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    delivery.raw = last_words_;
    delivery.finish = finish_;
    delivery.fails = true;
  }

 private:
  Finish finish_;
  std::string_view last_words_;
};

}  // namespace

FaultPointer reset(Settings&) { return std::make_shared<Drop>(Finish::reset, ""); }
FaultPointer close(Settings&) { return std::make_shared<Drop>(Finish::close, ""); }
FaultPointer garbage(Settings&) {
  return std::make_shared<Drop>(Finish::close,
                                "\x16\x7f\x03\xfe these bytes are not a reply \x01\xc3\r\n\r\n");
}

}  // namespace brownout::faults
