#include <algorithm>
#include <filesystem>

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "reports/files.hpp"

namespace brownout {

std::span<const std::pair<std::string_view, std::string_view>> starter_files();

namespace {

namespace fs = std::filesystem;

/// Whether it was written.
bool write_starter(std::string_view starter, const fs::path& path) {
  const bool is_new = !fs::exists(fs::symlink_status(path));
  if (is_new)
    write_whole(path, std::ranges::find(starter_files(), starter, [](const auto& file) {
                        return file.first;
                      })->second);
  print(stdout,
        is_new ? "Wrote " + path.string() + "\n" : "Kept " + path.string() + ", which is there already\n");
  return is_new;
}

}  // namespace

ExitCode init_command(const Arguments& arguments) {
  write_starter("first.toml", "scenarios/first.toml");
  if (arguments.ci == "github") write_starter("github.yml", ".github/workflows/brownout.yml");
  if (arguments.ci == "gitlab") {
    write_starter("gitlab.yml", ".gitlab/brownout.yml");
    if (!write_starter("gitlab-ci.yml", ".gitlab-ci.yml"))
      print(stdout, "It needs this to run the job:\n  include:\n    - local: .gitlab/brownout.yml\n");
  }
  print(stdout, "Next: brownout run scenarios/\n");
  return ExitCode::passed;
}

}  // namespace brownout
