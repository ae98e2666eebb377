#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// Acts while the client connects, so it leaves a request that gets through alone.
class FailedConnect final : public Fault {
 public:
  explicit FailedConnect(ConnectFault connect_fault) : connect_fault_(connect_fault) {}

  ConnectFault connect_fault() const override { return connect_fault_; }
  Symptom symptom() const override {
    if (connect_fault_ == ConnectFault::refuse) return Symptom::refused;
    return connect_fault_ == ConnectFault::blackhole ? Symptom::no_answer : Symptom::bad_certificate;
  }
  bool works_on_bytes() const override { return symptom() != Symptom::bad_certificate; }
  void apply(Delivery&, const FaultContext&, FaultMemory&) const override {}

 private:
  ConnectFault connect_fault_;
};

}  // namespace

FaultPointer refuse(Settings&) { return std::make_shared<FailedConnect>(ConnectFault::refuse); }
FaultPointer blackhole(Settings&) { return std::make_shared<FailedConnect>(ConnectFault::blackhole); }

FaultPointer certificate(Settings& settings) {
  constexpr std::array faults{ConnectFault::expired_certificate, ConnectFault::wrong_name,
                              ConnectFault::untrusted_certificate};
  const auto how = choice_or<std::size_t>(settings, "how", {"expired", "wrong_name", "untrusted"}, 2);
  return std::make_shared<FailedConnect>(faults.at(how));
}

}  // namespace brownout::faults
