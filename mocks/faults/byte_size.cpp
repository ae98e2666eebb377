#include "mocks/faults/byte_size.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/strings.hpp"

namespace brownout {

std::optional<double> parse_byte_size(std::string_view text) {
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
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto* unit =
      std::ranges::find(units, trimmed(text.substr(end - text.data())), &decltype(units)::value_type::first);
  return error == std::errc{} && unit != units.end() ? std::optional(number * unit->second) : std::nullopt;
}

}  // namespace brownout
