#pragma once

#include "core/model/results.hpp"
#include "reports/html/anchors.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// For problems.html.
View problems_view(const Results& results, const Anchors& anchors);

}  // namespace brownout::html
