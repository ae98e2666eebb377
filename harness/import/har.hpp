#pragma once

#include <boost/json/value.hpp>

#include "harness/draft/draft.hpp"

namespace brownout {

/// The routes that would answer the requests of a HAR file as they were answered.
Draft import_har(const boost::json::value& har);

}  // namespace brownout
