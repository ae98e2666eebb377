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

/// "new", "known" and "fixed", as far as its checks are any of these.
std::vector<std::string_view> states_in(const ScenarioResult& scenario);

/// As against a name such as `cars.book`, which must not be given a capital.
bool starts_with_word(std::string_view text);

/// For scenario.html.
View scenario_view(const ScenarioResult& scenario, const std::string& anchor, const Detail& detail);

}  // namespace brownout::html
