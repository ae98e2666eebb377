#pragma once

#include <cstddef>
#include <string>

#include "core/model/results.hpp"

// The results as lines of text. Whatever came from a user or a subject is made harmless here.
namespace brownout {

struct TerminalStyle {
  bool colour = false;
  std::size_t name_width = 0;  ///< names are padded to this many columns, so that the scores line up
};

/// The verdict line, then only what went wrong. Every line ends with a newline.
std::string render_scenario(const ScenarioResult& scenario, const TerminalStyle& style);

/// The same without the verdict line, the colour and the indent, for the formats that quote it.
std::string render_explanation(const ScenarioResult& scenario);

/// "0.041 s  GET /item  429  Retry-After: 2", with no newline.
std::string render_exchange(const Exchange& exchange);

/// What follows the last scenario: it begins with an empty line and ends with the gate's line and a newline.
/// An empty `report_path` is left out.
std::string render_summary(const Results& results, const std::string& report_path,
                           const TerminalStyle& style);

}  // namespace brownout
