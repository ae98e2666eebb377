#include "reports/html/exploration_view.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

constexpr std::size_t most_findings_listed = 100;
constexpr std::size_t most_grid_rows = 200;
constexpr std::size_t most_grid_columns = 40;

/// Always a relative address, whatever the file is called.
std::string address_of(const std::string& link) {
  return link.empty() ? ""
                      : percent_encoded(link, "%#?:\\ \t\r\n\"").insert(0, link.starts_with('/') ? "." : "");
}

View finding_view(const Finding& finding, int number, const Anchors& anchors) {
  return {{"number", number},
          {"sentence", clip(finding.sentence, 500)},
          {"file", escape_controls(clip(finding.file, 300))},
          {"checks", clip(fmt::to_string(fmt::join(finding.checks, ", ")), 300)},
          {"faults", faults_of(finding)},
          {"runs", counted(finding.runs, "run")},
          {"link", address_of(finding.link)},
          {"anchor", anchors.of(finding.scenario)}};
}

std::string id_of(const GridCell& cell) { return fmt::format("c{}-{}", cell.row, cell.column); }

View cell_view(const GridCell& cell) {
  View view{{"tried", true}, {"runs", counted(cell.runs, "run")}, {"id", id_of(cell)}};
  if (cell.failed > 0) view.set("failed", cell.failed);
  return view;
}

/// A finding is shrunk, and stands for all runs that fail alike, so its faults may be other than a cell's.
View failed_cell_view(const GridCell& cell, const Exploration& exploration) {
  View view = cell_view(cell);
  view.set("request", escape_controls(clip(exploration.requests.at(cell.row), 120)));
  view.set("fault", escape_controls(clip(exploration.faults.at(cell.column), 60)));
  view.set("schedule", clip(fmt::to_string(fmt::join(cell.faults, ", and then ")), 600));
  if (const Finding* finding = numbered(exploration.findings, cell.finding);
      finding && std::cmp_less_equal(cell.finding, most_findings_listed))
    view.add("finding", {{"number", cell.finding},
                         {"checks", clip(fmt::to_string(fmt::join(finding->checks, ", ")), 300)}});
  return view;
}

}  // namespace

View exploration_view(const Exploration& exploration, const Anchors& anchors) {
  const auto findings = first_of(exploration.findings, most_findings_listed);
  const auto requests = first_of(exploration.requests, most_grid_rows);
  const auto faults = first_of(exploration.faults, most_grid_columns);
  View view{{"coverage", coverage_of(exploration)},
            {"heading", findings.empty() ? "No findings" : counted(exploration.findings.size(), "finding")}};
  for (int number = 0; const Finding& finding : findings)
    view.add("findings", finding_view(finding, ++number, anchors));
  for (const std::string& fault : faults) view.add("faults", {{"name", escape_controls(clip(fault, 60))}});

  std::map<std::pair<std::size_t, std::size_t>, const GridCell*> cells;
  for (const GridCell& cell : exploration.grid) cells[{cell.row, cell.column}] = &cell;
  for (std::size_t row = 0; row < requests.size(); ++row) {
    View line{{"name", escape_controls(clip(requests[row], 120))}};
    for (std::size_t column = 0; column < faults.size(); ++column) {
      const auto cell = cells.find({row, column});
      line.add("cells", cell == cells.end() ? View{} : cell_view(*cell->second));
      if (cell != cells.end() && cell->second->failed > 0)
        view.add("failed_cells", failed_cell_view(*cell->second, exploration));
    }
    view.add("rows", std::move(line));
  }

  std::vector<std::string> left_out;
  const auto own_up = [&](std::size_t all, std::size_t shown, std::string_view noun) {
    if (shown < all) left_out.push_back(counted(all - shown, noun));
  };
  own_up(exploration.findings.size(), findings.size(), "more finding");
  own_up(exploration.requests.size(), requests.size(), "more request");
  own_up(exploration.faults.size(), faults.size(), "more fault");
  view.set("left_out", fmt::to_string(fmt::join(left_out, ", ")));
  return view;
}

}  // namespace brownout::html
