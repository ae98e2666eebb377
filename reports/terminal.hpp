#pragma once

#include <cstddef>
#include <string>

#include "core/model/results.hpp"
#include "reports/terminal/explanation.hpp"

// The results as lines of text. Whatever came from a user or a subject is made harmless here.
namespace brownout {

struct TerminalStyle {
  bool colour = false;
  std::size_t name_width = 0;  ///< names are padded to this many columns, so that the scores line up
  bool is_brief = false;       ///< passes have no line of their own, and the summary keeps to one screen
  std::size_t rows = 50;       ///< of a screen
  std::size_t columns = 160;
};

/// The verdict line with the checks that failed, and then any doubts. Every line ends with a newline.
std::string render_scenario(const ScenarioResult& scenario, const TerminalStyle& style, ToldNotes& told);

/// What follows the last scenario: it begins with an empty line and ends with the gate's line and a newline.
/// An empty `report_path` is left out.
std::string render_summary(const Results& results, const std::string& report_path,
                           const TerminalStyle& style);

}  // namespace brownout
