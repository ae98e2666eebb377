#include "harness/search/grid.hpp"

#include <fmt/format.h>

namespace brownout {
namespace {

constexpr std::array<std::string_view, 3> span_names{"once", "every time", "over many calls"};

}  // namespace

void Grid::count(const std::vector<Injection>& schedule, int group) {
  Injection last = schedule.back();
  last.at.chain = std::max(last.at.chain, 1);
  const Row row{
      std::ranges::find(mocks_.routes, last.at.on.front(), &RouteSpec::name) - mocks_.routes.begin(),
      last.at.chain, last.at.attempt, request_name(last)};
  GridCell& cell = cells_[{row, {last.fault, last.calls != 0 ? 2 : last.lasts() ? 1 : 0}}];
  ++cell.runs;
  if (group == 0 || cell.failed++ > 0) return;
  cell.finding = group;
  for (const Injection& injection : schedule) cell.faults.push_back(describe(injection));
}

void Grid::write_to(Exploration& exploration) const {
  std::map<Column, int> columns;
  for (const auto& [place, cell] : cells_) columns[place.second] = 0;
  for (auto& [column, number] : columns) {
    number = static_cast<int>(exploration.faults.size());
    exploration.faults.push_back(fmt::format("{} {}", column.first->heading, span_names.at(column.second)));
  }
  for (auto [place, cell] : cells_) {
    const auto& name = std::get<std::string>(place.first);
    if (exploration.requests.empty() || exploration.requests.back() != name)
      exploration.requests.push_back(name);
    cell.row = static_cast<int>(exploration.requests.size()) - 1;
    cell.column = columns[place.second];
    exploration.grid.push_back(cell);
  }
}

}  // namespace brownout
