#pragma once

#include <boost/json/value.hpp>

#include "harness/import/description.hpp"

namespace brownout {

/// A small value that fits the schema: its examples where it has any, and plain values elsewhere. It says
/// that no page follows, so that a program which pages through it comes to an end.
boost::json::value sample_of(Description& description, Description::Part schema);

}  // namespace brownout
