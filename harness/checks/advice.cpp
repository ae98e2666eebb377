#include "harness/checks/advice.hpp"

#include <fmt/format.h>

namespace brownout {

std::string advice_text(const Advice& advice, std::string_view check, Author author) {
  std::string text(advice.program);
  if (!advice.route.empty()) text.append(" ").append(advice.route);
  if (!advice.route.empty() && author == Author::audit) text += " Routes go in a file that --scenario names.";
  if (author == Author::user && !advice.scenario.empty()) return text.append(" ").append(advice.scenario);
  if (advice.skip_if.empty()) return text;
  return author == Author::user
             ? fmt::format(R"({} If {}, add skip = ["{}"] to [expect].)", text, advice.skip_if, check)
             : fmt::format("{} If {}, add --skip {}.", text, advice.skip_if, check);
}

}  // namespace brownout
