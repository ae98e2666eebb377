#pragma once

#include <cstddef>

#include "core/model/results.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// For gaps.html: about `most_points` of the waits before retries, against the band that was expected.
View gap_plot(const ScenarioResult& scenario, std::size_t most_points);

/// For gaps.html: the least and the greatest wait before each retry, as an audit saw them.
View policy_plot(const ObservedPolicy& policy);

/// For over_time.html: every call or every request of a run, the good ones above a line and the failed below.
View calls_over_time(const Run& run);
View requests_over_time(const Run& run);

}  // namespace brownout::html
