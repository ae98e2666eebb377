#include "harness/cli/reproduce.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <boost/algorithm/string/erase.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/duration_text.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/scenario/scenario_secrets.hpp"

namespace brownout {

std::string reproduce_command(std::vector<std::string> words, const Arguments& arguments,
                              std::uint64_t seed) {
  words.insert(words.end(), {"--seed", std::to_string(seed)});
  const Overrides& given = arguments.overrides;
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  if (given.clock) add("--clock", std::string(name_of(*given.clock)));
  for (const auto& check : given.skip) add("--skip", check);
  if (given.time_limit) add("--time-limit", duration_to_toml(*given.time_limit));
  for (const auto& files : given.files) add("--files", files);
  add("--setup", given.setup);
  add("--observe", given.observe);
  for (const auto& host : given.allow_hosts) add("--allow-host", host);
  if (given.real_writes) words.emplace_back("--real-writes");
  words.insert(words.end(), {"--again-in", std::filesystem::current_path().string()});
  if (arguments.command) {
    words.emplace_back("--");
    words.insert(words.end(), arguments.command->words.begin(), arguments.command->words.end());
  }
  Secrets secrets;
  learn_from_command(secrets, words);
  for (auto& word : words) word = pasteable_word(secrets.scrub(word));
  return fmt::format("brownout {}", fmt::join(words, " "));
}

void enter_folder_of_earlier_run(const std::string& folder) {
  // A command that was copied from another machine's report runs where it is pasted.
  if (chdir(folder.c_str()) == 0) setenv("PWD", std::filesystem::current_path().c_str(), 1);
}

std::string command_digest(const Arguments& arguments) {
  // Each shard may have a checkout and credentials of its own.
  std::vector<std::string> words = arguments.command ? arguments.command->words : std::vector<std::string>();
  for (const auto& command :
       {arguments.overrides.setup, arguments.overrides.observe, arguments.audit.start}) {
    if (!command.empty()) words.push_back(command);
  }
  Secrets secrets = secrets_of({});
  learn_from_command(secrets, words);
  const std::string here = (std::filesystem::current_path() / "").string();
  std::uint64_t sum = arguments.overrides.time_limit.value_or(Duration::zero()).count();
  for (const auto& check : arguments.overrides.skip) sum += digest(check);
  for (auto& word : words) {
    if (here != "/") boost::algorithm::erase_all(word, here);
    sum = mix(sum, digest(looks_generated(word) ? secrets.scrub(word) : word));
  }
  return token(sum);
}

}  // namespace brownout
