#pragma once

#include <map>

#include "core/model/results.hpp"
#include "harness/search/injection.hpp"

namespace brownout {

/// What became of each kind of fault on each request.
class Grid {
 public:
  explicit Grid(const MockSpec& mocks) : mocks_(mocks) {}

  /// A run counts where its last fault fell. `group` is the way in which it failed, from 1, or 0.
  void count(const std::vector<Injection>& schedule, int group);
  void write_to(Exploration& exploration) const;

 private:
  /// In the order of the routes, and of the catalogue.
  using Row = std::tuple<std::ptrdiff_t, int, int, std::string>;
  using Column = std::pair<const CatalogueFault*, std::size_t>;

  const MockSpec& mocks_;
  std::map<std::pair<Row, Column>, GridCell> cells_;
};

}  // namespace brownout
