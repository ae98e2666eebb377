#include "harness/search/finding_files.hpp"

#include <fmt/format.h>

#include "core/base/duration_text.hpp"
#include "core/base/read_file.hpp"
#include "harness/scenario/toml/writer.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature =
    "# Found by brownout explore, which replaces this file when it runs again.";

/// From `folder` if it lies within that, so that the two can be moved together.
fs::path relative_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder);
  return path.is_absolute() && !relative.empty() && *relative.begin() != ".." ? relative : path;
}

bool is_earlier_finding(const fs::path& file) {
  constexpr std::size_t most_bytes = 1 << 20;
  try {
    return read_file(file, most_bytes).starts_with(fmt::format("{}\n", signature));
  } catch (const BadInput&) {
    return false;
  }
}

/// The file names its own subject, so only what comes from the command line has to be written down.
std::string subject_text(const ExploreTarget& target, const World& world, const Secrets& secrets) {
  const Overrides& given = target.overrides;
  std::string text;
  if (target.command) {
    const ProgramSpec& program = *program_of(world.subject);
    const fs::path cwd = relative_within(program.cwd.empty() ? "." : program.cwd, fs::current_path());
    std::vector<std::string> words;
    for (const auto& word : target.command->words) {
      const fs::path relative = relative_within(word, fs::weakly_canonical(fs::absolute(cwd)));
      // A script for the shell would not come through as it was.
      const bool names_a_file = relative != word && word.find(' ') == std::string::npos;
      words.push_back(secrets.scrub(names_a_file ? "./" + relative.string() : word));
    }
    text = fmt::format("{} = {}\ncwd = {}\n", world.is_service() ? "service" : "command", toml_strings(words),
                       toml_string(cwd.string()));
  }
  if (!given.setup.empty()) text += fmt::format("setup = {}\n", toml_string(secrets.scrub(given.setup)));
  if (!given.observe.empty())
    text += fmt::format("observe = {}\n", toml_string(secrets.scrub(given.observe)));
  if (!given.files.empty()) text += fmt::format("files = {}\n", toml_strings(given.files));
  return text.empty() ? "" : "\n[subject]\n" + text;
}

fs::path free_file_for(const FailureGroup& group, const fs::path& folder) {
  constexpr std::size_t longest = 150;
  std::string stem = group.failure.substr(0, group.failure.find(':'));
  for (const auto& injection : group.schedule)
    stem += fmt::format("-{}-{}", injection.at.on.front(), injection.fault->name);
  std::ranges::replace_if(stem, [](char c) { return c == '.' || c == '/'; }, '_');
  if (stem.size() > longest) stem = token(digest(stem));
  fs::path file = folder / (stem + ".toml");
  for (int number = 2; fs::exists(file); ++number) file = folder / fmt::format("{}-{}.toml", stem, number);
  return file;
}

std::string finding_text(const ExploreTarget& target, const Schedule& schedule, const Scenario& scenario,
                         const Secrets& secrets) {
  const Overrides& given = target.overrides;
  std::string text = fmt::format(
      "{}\nname = {}\nseed = {}\npaths_from = {}\n{}", signature, toml_string(scenario.name),
      scenario.plan.seed, toml_string(fs::relative(fs::current_path(), fs::absolute(target.found)).string()),
      heading_for(relative_within(target.file, fs::current_path())));
  if (scenario.plan.time_limit)
    text += fmt::format("time_limit = {}\n", toml_string(duration_to_toml(*scenario.plan.time_limit)));
  if (!given.allow_hosts.empty())
    text += fmt::format("allow_hosts = {}\n", toml_strings(scenario.world->mocks.allow_hosts));
  // Once the bug is fixed, the request that a later fault waits for may never come.
  for (const auto& injection : schedule)
    text += "\n" + fault_text(injection) + (&injection == schedule.data() ? "" : "optional = true\n");
  if (schedule.front().calls != 0) text += fmt::format("\n[load]\ncalls = {}\n", schedule.front().calls);
  text += subject_text(target, *scenario.world, secrets) + "\n[expect]\noutcome = \"any\"\n";
  return given.skip.empty() ? text : text + fmt::format("skip = {}\n", toml_strings(scenario.expect.skip));
}

}  // namespace

std::string heading_for(const fs::path& explored) {
  return fmt::format(R"(reference = true
include = [{}]
without = ["fault", "repeat", "description", "expect.min_rate", "expect.within", "expect.output_contains",
           "expect.requests", "expect.effects", "expect.status", "expect.observed", "expect.recovers_within"]
)",
                     toml_string(explored.string()));
}

void remove_earlier_findings(const ExploreTarget& target) {
  // What is found from one finding includes that one.
  if (fs::weakly_canonical(target.file).parent_path() == fs::weakly_canonical(target.found)) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(target.found, ignored)) {
    if (entry.is_regular_file() && is_earlier_finding(entry.path())) fs::remove(entry.path());
  }
}

WrittenFinding write_finding(const ExploreTarget& target, const FailureGroup& group, const Scenario& scenario,
                             const Secrets& secrets) {
  const fs::path file = free_file_for(group, target.found);
  write_whole(file, finding_text(target, group.schedule, scenario, secrets));
  auto words = target.command ? target.command->words : std::vector<std::string>{};
  words.insert(words.end(), {target.overrides.setup, target.overrides.observe});
  return {file,
          std::ranges::any_of(words, [&](const std::string& word) { return secrets.scrub(word) != word; })};
}

}  // namespace brownout
