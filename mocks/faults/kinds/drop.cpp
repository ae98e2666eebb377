#include "mocks/faults/fault.hpp"
#include "mocks/faults/strike_point.hpp"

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

/// The same once a part of the good reply has gone.
class DropMidway final : public Fault {
 public:
  DropMidway(Finish finish, const StrikePoint& after) : finish_(finish), after_(after) {}

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::cut_body; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    after_.cut(delivery, context);
    delivery.finish = finish_;
    delivery.fails = true;
  }

 private:
  Finish finish_;
  StrikePoint after_;
};

FaultPointer drop(Finish finish, Settings& settings) {
  const StrikePoint after(settings);
  if (after.is_set()) return std::make_shared<DropMidway>(finish, after);
  return std::make_shared<Drop>(finish, "");
}

}  // namespace

FaultPointer reset(Settings& settings) { return drop(Finish::reset, settings); }
FaultPointer close(Settings& settings) { return drop(Finish::close, settings); }
FaultPointer garbage(Settings&) {
  return std::make_shared<Drop>(Finish::close,
                                "\x16\x7f\x03\xfe these bytes are not a reply \x01\xc3\r\n\r\n");
}

}  // namespace brownout::faults
