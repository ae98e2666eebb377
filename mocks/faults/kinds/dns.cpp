#include "mocks/faults/fault.hpp"
#include "mocks/spec.hpp"

namespace brownout::faults {
namespace {

class Dns final : public Fault {
 public:
  explicit Dns(Settings& settings) {
    constexpr std::array faults{ConnectFault::name_not_found, ConnectFault::name_server_fails,
                                ConnectFault::name_server_is_silent};
    how_ = faults.at(choice_or<std::size_t>(settings, "how", {"not_found", "servfail", "timeout"}, 0));
  }

  ConnectFault connect_fault() const override { return how_; }
  Symptom symptom() const override { return Symptom::unresolved; }
  bool works_on_bytes() const override { return true; }
  std::string_view lacks(const RouteSpec&, const UpstreamSpec& upstream) const override {
    return upstream.hosts.empty() ? "an upstream with a `host`" : "";
  }
  void apply(Delivery&, const FaultContext&, FaultMemory&) const override {}

 private:
  ConnectFault how_;
};

}  // namespace

FaultPointer dns(Settings& settings) { return std::make_shared<Dns>(settings); }

}  // namespace brownout::faults
