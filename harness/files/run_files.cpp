#include "harness/files/run_files.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/files/file_reader.hpp"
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
  watches_.emplace_back(FileChange{state_, state_, state_});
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
    watches_.emplace_back(FileChange{own_tmpdir_, own_tmpdir_, own_tmpdir_});
  } else {
    covered.push_back(tmpdir);
  }
  roots_.insert(roots_.end(), {{fs::current_path(), ""},
                               {covered.front(), "~"},
                               {own_tmpdir_.empty() ? tmpdir : own_tmpdir_, "$TMPDIR"}});
  // What `setup` has put there is no change.
  watches_.front() = FolderWatch({state_, state_, state_});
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

std::string RunFiles::name_of(const fs::path& path) const {
  const auto fit = [&](const auto& root) {
    if (root.first.empty() || !lies_in(path, root.first)) return std::size_t{0};
    // Where the working folder is HOME, only the hidden files are HOME's.
    const bool is_hidden =
        root.second == "~" && path.lexically_relative(root.first).native().starts_with('.');
    return 2 * root.first.native().size() + (is_hidden ? 1 : 0);
  };
  const auto& best = *std::ranges::max_element(roots_, {}, fit);
  return fit(best) == 0 ? path : best.second / path.lexically_relative(best.first);
}

std::vector<std::string> RunFiles::written_elsewhere() const {
  constexpr std::size_t most = 100;
  const auto is_seen = [&](const fs::path& path) { return view_->covers(path) || lies_in(path, scratch()); };
  std::vector<std::string> found;
  for (const auto& [path, moments] : writes_of_subject.paths()) {
    if (is_seen(path) || lies_in(path, "/dev") || is_of_the_system(path) || found.size() == most) continue;
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && !is_seen(fs::canonical(path, ignored))) found.push_back(path);
  }
  return found;
}

LeftFiles RunFiles::left() const {
  FileChanges changes;
  for (const FolderWatch& watch : watches_) watch.add_to(changes);
  if (view_) view_->add_changes(changes);
  if (changes.are_too_many())
    return {.error = fmt::format("the run changed over {}", counted(FileChanges::most, "file"))};
  std::vector<std::pair<LeftFile, const FileChange*>> found;
  for (const FileChange& change : changes.all) {
    if (change.kind == FileKind::empty_folder && lies_in(scratch(), change.path)) continue;
    auto moments = writes_of_servers.moments_of(change.seen_as);
    found.emplace_back(LeftFile{.path = name_of(change.path),
                                .kind = change.kind,
                                .is_of_server = !moments.empty(),
                                .written_at = std::move(moments)},
                       &change);
  }
  // The subject's files go first, so that a database does not take the room for their content.
  std::ranges::sort(found, {},
                    [](const auto& one) { return std::tie(one.first.is_of_server, one.first.path); });
  LeftFiles left{.are_shared = !view_};
  FileReader reader;
  for (auto& [file, change] : found) {
    if (!reader.read(*change, file))
      return {.error = fmt::format("the run changed over {} GiB of files", FileReader::most_bytes >> 30)};
    left.files.push_back(std::move(file));
  }
  std::ranges::sort(left.files, {}, &LeftFile::path);
  if (view_) left.elsewhere = written_elsewhere();
  for (const auto& [path, moments] : writes_of_servers.paths()) {
    if (left.writes_of_servers.size() >= FileChanges::most || lies_in(path, "/dev")) continue;
    for (const Duration moment : moments) left.writes_of_servers.emplace_back(name_of(path), moment);
  }
  return left;
}

}  // namespace brownout
