#pragma once

#include "core/model/results.hpp"
#include "reports/html/anchors.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// For exploration.html: the findings, and the grid of requests by faults.
View exploration_view(const Exploration& exploration, const Anchors& anchors);

}  // namespace brownout::html
