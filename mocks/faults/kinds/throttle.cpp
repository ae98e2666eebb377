#include <algorithm>
#include <charconv>

#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// In bytes a second; 0 if it is no rate.
double rate_in(std::string_view text) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"B", 1},
                                                                             {"kB", 1e3},
                                                                             {"KB", 1e3},
                                                                             {"MB", 1e6},
                                                                             {"GB", 1e9},
                                                                             {"KiB", 1 << 10},
                                                                             {"MiB", 1 << 20},
                                                                             {"GiB", 1 << 30},
                                                                             {"bit", 0.125},
                                                                             {"kbit", 125},
                                                                             {"Mbit", 125e3},
                                                                             {"Gbit", 125e6}});
  text = trimmed(text);
  double number = 0;
  const char* end =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  const auto per_second = trimmed(text.substr(end - text.data()));
  const auto* unit = std::ranges::find(units, trimmed(per_second.substr(0, per_second.find('/'))),
                                       &decltype(units)::value_type::first);
  return unit != units.end() && per_second.ends_with("/s") ? number * unit->second : 0;
}

class Throttle final : public Fault {
 public:
  explicit Throttle(Settings& settings) {
    constexpr double fastest = 1e10;
    const double rate = rate_in(settings.text("rate").value_or(""));
    const auto direction = choice_or(settings, "direction", {"down", "up", "both"}, Direction::down);
    const bool is_rate = rate >= 1 && rate <= fastest;
    if (!is_rate)
      settings.report_error("rate", "a throttle needs a `rate` from 1 B/s to 10 GB/s",
                            R"(write one like "10 kB/s", "2 MiB/s" or "512 kbit/s")");
    if (direction != Direction::down) link_.up = is_rate ? rate : 1;
    if (direction != Direction::up) link_.down = is_rate ? rate : 1;
  }

  Needs needs() const override { return Needs::head; }
  Symptom symptom() const override { return Symptom::slow; }
  Link link() const override { return link_; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    delivery.rate = link_.down;
  }

 private:
  enum class Direction { down, up, both };
  Link link_;
};

}  // namespace

FaultPointer throttle(Settings& settings) { return std::make_shared<Throttle>(settings); }

}  // namespace brownout::faults
