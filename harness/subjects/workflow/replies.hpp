#pragma once

#include <optional>

#include <boost/json/value.hpp>
#include <brownout/resilience/result.hpp>

#include "harness/subjects/workflow/spec.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// The error that the library's HTTP adapters would make of the reply, if any.
std::optional<resilience::Error> status_error(const Reply& reply, resilience::Date now);

/// What a reply with a good status says: its JSON, or its text where the route promises no JSON. It is an
/// invalid reply if it does not parse, or is a stream that was cut short.
resilience::Result<boost::json::value> content_of(const Reply& reply, const RouteSpec& route, bool proxied);

/// The id to undo it by; empty if there is none, or it is not of the type that the route promises.
std::string id_of(const boost::json::value& content, const RouteSpec& route, bool proxied);

/// Applies `error_when` and `require`.
std::optional<resilience::Error> content_error(const boost::json::value& content, const StepSpec& step);

}  // namespace brownout
