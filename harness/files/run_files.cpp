#include "harness/files/run_files.hpp"

#include <fmt/format.h>

#include "harness/files/user_namespace.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// Empty if there is none.
fs::path folder_named_by(const char* variable) {
  const char* value = std::getenv(variable);
  std::error_code ignored;
  return value && fs::is_directory(value, ignored) ? fs::canonical(value, ignored) : fs::path();
}

bool is_of_the_system(const fs::path& folder) {
  return folder == "/" || folder == "/dev" || lies_in(folder, "/proc") || lies_in(folder, "/sys");
}

}  // namespace

RunFiles::RunFiles(bool will_take_view) {
  fs::create_directory(state_);
  fs::permissions(state_, fs::perms::owner_all);
  try {
    if (will_take_view) user_namespace_for_mounts();
  } catch (const std::system_error& error) {
    obstacle_ = error.what();
  }
}

std::vector<std::string> RunFiles::take_view(const std::vector<fs::path>& folders) {
  std::vector<fs::path> covered{folder_named_by("HOME")};
  // All programs of a machine meet in /tmp, so that is not covered. The run gets another folder for its own.
  const fs::path tmpdir = folder_named_by("TMPDIR");
  if (tmpdir.empty() || tmpdir == "/tmp") {
    fs::create_directory(own_tmpdir_ = scratch() / "tmp");
    fs::permissions(own_tmpdir_, fs::perms::all | fs::perms::sticky_bit);
  } else {
    covered.push_back(tmpdir);
  }
  std::error_code ignored;
  for (const fs::path& folder : folders)
    covered.push_back(fs::canonical(folder.empty() ? "." : folder, ignored));
  std::erase_if(covered, [](const fs::path& folder) { return folder.empty() || is_of_the_system(folder); });

  std::vector<std::string> notes;
  if (fs::current_path() == "/")
    notes.emplace_back("the working folder is /, which cannot be private. Start in another folder");
  try {
    if (obstacle_.empty()) view_ = overlay_view(covered, scratch());
  } catch (const std::system_error& error) {
    obstacle_ = error.what();
  }
  if (!view_) {
    view_ = copied_view(covered, scratch());
    notes.push_back(
        fmt::format("each run works in a copy of the working folder, HOME and TMPDIR, since this system "
                    "allows {}. A file "
                    "that the program finds by an absolute path of its own is not private",
                    obstacle_));
  }
  notes.insert(notes.end(), view_->notes.begin(), view_->notes.end());
  return notes;
}

void RunFiles::admit(Launch& launch) const {
  if (!view_) return;
  const auto tmpdir = launch.environment.find("TMPDIR");
  const char* inherited = std::getenv("TMPDIR");
  const bool is_set_by_scenario =
      tmpdir != launch.environment.end() && (!inherited || tmpdir->second != inherited);
  if (!own_tmpdir_.empty() && !is_set_by_scenario) launch.environment["TMPDIR"] = own_tmpdir_;
  launch.directory = fs::current_path() / launch.directory;
  view_->admit(launch);
}

}  // namespace brownout
