#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <tuple>

#include "core/base/bad_input.hpp"
#include "harness/scenario/toml/node.hpp"

namespace brownout {

/// All that is wrong with some scenario files, to be told at once.
class BadScenarios : public BadInput {
 public:
  using BadInput::BadInput;
};

/// Collects the errors of scenario files. One in a file that many include is told once.
class ScenarioErrors {
 public:
  /// `files` is how the closing line calls them.
  explicit ScenarioErrors(std::string_view files = "scenario files") : files_(files) {}

  void add(const Span& span, const std::string& problem, const std::string& advice);
  /// For a file as a whole.
  void add(const std::filesystem::path& file, const std::string& problem, const std::string& advice);

  /// With repeats, so that a caller can tell whether a file added any.
  std::size_t count() const { return count_; }
  /// Throws BadScenarios if there are any.
  void raise() const;

 private:
  std::set<std::tuple<std::string, std::size_t, std::string>> messages_;
  std::size_t count_ = 0;
  std::string_view files_;
};

}  // namespace brownout
