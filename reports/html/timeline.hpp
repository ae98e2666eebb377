#pragma once

#include "reports/html/excerpt.hpp"
#include "reports/html/template.hpp"

namespace brownout::html {

/// For timeline.html: a lane of calls, and one for each upstream with its attempts, waits and fault windows.
View timeline_view(const Excerpt& excerpt);

}  // namespace brownout::html
