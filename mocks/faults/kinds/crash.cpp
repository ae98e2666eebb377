#include <algorithm>

#include "mocks/faults/fault.hpp"
#include "mocks/faults/strike_point.hpp"

namespace brownout::faults {
namespace {

class CrashFault final : public Fault {
 public:
  explicit CrashFault(Settings& settings) : after_(settings) {
    const auto grace = settings.duration("grace");
    if (choice_or(settings, "signal", {"KILL", "TERM"}, Signal::kill) == Signal::term) {
      crash_.grace = grace.value_or(std::chrono::seconds{10});
    } else if (grace) {
      settings.report_error("grace", "KILL leaves no time for anything", R"(add signal = "TERM")");
    }
  }

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::crash; }
  bool works_on_bytes() const override { return !after_.is_set(); }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    // A program that shuts down in order waits for its reply. It is a little late, so that one which dies
    // of the signal is seen never to have had it.
    constexpr Duration time_to_die = std::chrono::milliseconds{100};
    if (after_.is_set()) {
      after_.cut(delivery, context);
      delivery.finish = Finish::hang;
      delivery.fails = true;
    } else if (crash_.grace && context.commits) {
      delivery.delay += std::min(time_to_die, *crash_.grace / 2);
    } else {
      delivery = {.finish = Finish::hang, .fails = true};
    }
    delivery.crash = crash_;
  }

 private:
  enum class Signal { kill, term };
  StrikePoint after_;
  Crash crash_;
};

}  // namespace

FaultPointer crash(Settings& settings) { return std::make_shared<CrashFault>(settings); }

}  // namespace brownout::faults
