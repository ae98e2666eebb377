#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/results.hpp"

namespace brownout::html {

/// How the page links to its scenarios and names them. An id comes from a scenario's name and file, and not
/// from its place, so that a link still holds in a later report.
class Anchors {
 public:
  explicit Anchors(const Results& results);

  /// Empty if there is no such scenario.
  std::string of(std::size_t index) const { return index < ids_.size() ? ids_[index] : ""; }
  std::string of(const Change& change) const;
  const std::set<std::string_view>& shared() const { return shared_; }

 private:
  std::vector<std::string> ids_;
  std::set<std::string> taken_;
  std::set<std::string_view> shared_;
};

}  // namespace brownout::html
