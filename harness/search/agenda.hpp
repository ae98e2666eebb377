#pragma once

#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "harness/search/injection.hpp"

namespace brownout {

/// The schedules that a search has yet to try, the likeliest to fail first. It orders them, and drops none
/// that could still be run.
class Agenda {
 public:
  explicit Agenda(std::size_t most_runs) : most_runs_(most_runs) {}

  struct Entry {
    Schedule schedule;
    std::uint64_t situation = 0;  ///< equal where like requests are struck after like events
  };

  /// Unless the same faults have been added before, in any order.
  void add(Entry entry);
  std::vector<Entry> take(std::size_t most);
  bool empty() const { return waiting_.empty(); }
  /// With those that are beyond the most runs.
  std::size_t size() const { return waiting_.size() + beyond_; }

 private:
  /// A cost, whether it strikes a read, its fault's place in the catalogue, and its number.
  using Order = std::tuple<int, bool, std::ptrdiff_t, std::size_t>;

  std::size_t most_runs_;
  std::size_t beyond_ = 0;
  std::map<Order, Entry> waiting_;
  std::unordered_set<std::uint64_t> known_;
  std::unordered_map<std::uint64_t, unsigned> like_ones_;
};

}  // namespace brownout
