#pragma once

#include <cstddef>

#include "core/model/results.hpp"
#include "reports/html/excerpt.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// At most `most` exchanges of run `number`: the evidence of the failed checks, and what happened around it.
Excerpt excerpt_of(const ScenarioResult& scenario, int number, std::size_t most,
                   std::string_view scenario_anchor);

/// For exchange_line.html.
View exchange_line_view(const Exchange& exchange, const Excerpt* excerpt);

/// For run.html: the timeline, the exchanges, the ledger, the plots over time, and what the subject printed.
View run_view(const ScenarioResult& scenario, const Excerpt& excerpt, std::size_t text_bytes);

}  // namespace brownout::html
