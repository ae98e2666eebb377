#pragma once

#include <brownout/resilience/error.hpp>

namespace brownout::resilience::detail {

/// Maps the exceptions of a library that the core does not link, and lets others out.
using ForeignClassifier = Error (*)(const std::exception_ptr&);

/// Makes it part of the default, for both drivers.
bool set_foreign_classifier(ForeignClassifier classifier) noexcept;

}  // namespace brownout::resilience::detail
