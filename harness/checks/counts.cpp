#include "harness/checks/counts.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace brownout {

void judge_counts(const Evidence& evidence, const std::map<std::string, CountRange>& wanted,
                  std::string_view noun, bool counts_attempts,
                  const std::function<int(const Run&, const Exchange&)>& count, Tally& tally) {
  constexpr std::size_t most_shown = 50;
  if (wanted.empty()) return;
  for (const auto& run : evidence.runs) {
    std::map<std::string_view, std::vector<int>> seen;
    for (const auto& exchange : run.run.exchanges) {
      for (int left = count(run.run, exchange); left > 0; --left) {
        seen[exchange.route].push_back(exchange.id);
        seen[exchange.upstream].push_back(exchange.id);
      }
    }
    for (const auto& [name, range] : wanted) {
      std::vector<int>& ids = seen[name];
      const auto number = std::ssize(ids);
      const bool hidden = counts_attempts && run.met_refusal(name.substr(0, name.find('.')), {}, forever);
      if (hidden && number <= range.most) {
        tally.doubt(attempts_are_hidden(run, "requests"), true);
        continue;
      }
      tally.judged();
      if ((number >= range.least || is_over_budget(run.run)) && number <= range.most) continue;
      const auto expected = range.least == range.most ? std::to_string(range.least)
                                                      : fmt::format("{} to {}", range.least, range.most);
      const CheckMessage message{fmt::format("{} had {}", name, counted(ids.size(), noun)), expected};
      ids.erase(std::ranges::unique(ids).begin(), ids.end());
      ids.resize(std::min(ids.size(), most_shown));
      tally.fail({message, run.number, 0, ids, {}, {name}});
    }
  }
}

}  // namespace brownout
