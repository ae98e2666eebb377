#pragma once

#include <span>
#include <string_view>

namespace brownout {

/// A scenario that an audit has once for the whole program, and not for each request. Accepted lists and
/// baselines know it by its `stem` and its `name`, so those never change.
struct GeneralScenario {
  /// The first three strike the first request that suits the fault, and the others every request.
  enum class Span { once, thrice, endless_at_one, each_chain, endless };

  std::string_view stem;
  std::string_view name;
  std::string_view description;
  std::string_view tags;
  std::string_view fault;
  Span span = Span::once;
  bool must_succeed = false;  ///< if that request is a read
  int repeat = 1;
  std::string_view stands_for;  ///< a further fault that a program with a single request need not meet
};

std::span<const GeneralScenario> general_scenarios();

}  // namespace brownout
