#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <boost/json/value.hpp>
#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/reflect.hpp>

#include "harness/subjects/workflow/spec.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// A route with the library's policy for calling it.
struct PlannedRoute {
  const RouteSpec* spec;
  resilience::Policy policy;
};

/// A route that can do a step's work.
struct Provider {
  PlannedRoute route;
  std::optional<PlannedRoute> undo;
};

struct PlannedStep {
  const StepSpec* spec;
  std::vector<Provider> providers;  ///< the step's own route, then its fallback routes
  resilience::Reflector reflector;
};

/// A workflow in the library's terms, with the breakers, budgets, counts and cache that a run's calls share.
struct WorkflowPlan {
  std::vector<PlannedStep> steps;
  std::shared_ptr<resilience::Cache<boost::json::value>> cache;
};

/// Throws std::invalid_argument for a policy that the library refuses.
WorkflowPlan plan_workflow(const WorkflowSpec& spec, const MockSpec& mocks);

}  // namespace brownout
