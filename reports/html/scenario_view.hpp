#pragma once

#include <cstddef>
#include <string>

#include "core/model/results.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// How much of a scenario the page has room for.
struct Detail {
  bool checks = false;  ///< without them it is one line
  std::size_t runs = 0;
  std::size_t exchanges = 0;   ///< of each run
  std::size_t text_bytes = 0;  ///< of a request or a reply
};

/// The id in the page of the scenario at `index`.
std::string scenario_anchor(std::size_t index);

/// For scenario.html.
View scenario_view(const ScenarioResult& scenario, std::size_t index, const Detail& detail);

}  // namespace brownout::html
