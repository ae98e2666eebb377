#include "harness/cli/reproduce.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/duration_text.hpp"
#include "core/base/placeholders.hpp"

namespace brownout {

std::string reproduce_command(std::vector<std::string> words, const Arguments& arguments,
                              std::uint64_t seed) {
  words.insert(words.end(), {"--seed", std::to_string(seed)});
  if (arguments.run.clock) words.insert(words.end(), {"--clock", std::string(name_of(*arguments.run.clock))});
  for (const auto& check : arguments.overrides.skip) words.insert(words.end(), {"--skip", check});
  if (arguments.overrides.time_limit)
    words.insert(words.end(), {"--time-limit", duration_to_toml(*arguments.overrides.time_limit)});
  if (arguments.command) {
    words.emplace_back("--");
    words.insert(words.end(), arguments.command->words.begin(), arguments.command->words.end());
  }
  for (auto& word : words) word = escape(word, Escaping::shell);
  return fmt::format("brownout {}", fmt::join(words, " "));
}

}  // namespace brownout
