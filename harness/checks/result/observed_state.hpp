#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace brownout {

struct StateDifference {
  std::string what;      ///< follows "`observe`"
  bool is_sure = false;  ///< otherwise it says why the state cannot be compared, and what to change
  bool lacks_lines = false;
  bool has_more_lines = false;
};

/// Compares what `observe` printed with what it prints after the two runs of the reference. The order of the
/// lines does not count, nor do times, nor values that differ between those two.
std::optional<StateDifference> compare_state(std::string_view observed,
                                             const std::array<std::string_view, 2>& in_reference);

}  // namespace brownout
