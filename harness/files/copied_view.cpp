#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "harness/files/scratch_folder.hpp"
#include "harness/files/view.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// What may still be copied of a folder. Each run copies it again.
struct CopyBudget {
  std::int64_t entries = 0;
  std::int64_t bytes = 0;

  /// Whether it fits. If not, nothing is spent.
  bool spend_on(const fs::directory_entry& entry) {
    CopyBudget left = *this;
    std::error_code error;
    left.count(entry);
    if (fs::is_directory(entry.symlink_status(error))) {
      fs::recursive_directory_iterator within(entry, fs::directory_options::skip_permission_denied, error);
      for (; within != fs::end(within) && left.holds(); within.increment(error)) left.count(*within);
    }
    if (left.holds()) *this = left;
    return left.holds();
  }

 private:
  bool holds() const { return entries >= 0 && bytes >= 0; }
  void count(const fs::path& entry) {
    struct stat status{};
    --entries;
    if (lstat(entry.c_str(), &status) == 0 && S_ISREG(status.st_mode)) bytes -= status.st_size;
  }
};

/// The entries of a folder that are too large to copy. Files go first, as they are what a job overwrites.
std::set<fs::path> too_large_in(const fs::path& folder, CopyBudget budget) {
  static std::mutex mutex;
  static std::map<fs::path, std::set<fs::path>> known;
  const std::scoped_lock lock(mutex);
  const auto [found, is_new] = known.try_emplace(folder);
  if (!is_new) return found->second;
  std::error_code ignored;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(entries, {}, [&](const fs::directory_entry& entry) {
    return std::pair(entry.is_directory(ignored), entry.path());
  });
  for (const auto& entry : entries) {
    if (!is_scratch_root(entry) && !budget.spend_on(entry)) found->second.insert(entry);
  }
  return found->second;
}

class CopiedView final : public View {
 public:
  CopiedView(const std::vector<fs::path>& folders, const fs::path& scratch)
      : folders_(folders.begin(), folders.end()), scratch_(scratch), root_(scratch / "files") {
    // Folders within others go first, so that each has a budget of its own.
    for (const fs::path& folder : folders_ | std::views::reverse) copy_folder(folder);
    for (const fs::path& folder : folders_) link_neighbours(folder);
    watch_.emplace(FileChange{"/", root_, root_});
    if (!linked_.empty())
      notes.push_back(
          fmt::format("these are too large to copy, and are not private: {}", fmt::join(linked_, ", ")));
  }

  void admit(Launch& launch) const override {
    launch.directory = moved(fs::weakly_canonical(launch.directory));
    for (auto& word : launch.arguments) word = moved(word);
    for (auto& [name, value] : launch.environment) value = moved(value);
    launch.environment["PWD"] = launch.directory;
  }

  void add_changes(FileChanges& changes) const override { watch_->add_to(changes); }
  bool covers(const fs::path& path) const override { return lies_in(path, root_); }

 private:
  fs::path copy_of(const fs::path& path) const { return root_ / path.relative_path(); }

  void copy_folder(const fs::path& folder) {
    const char* home = std::getenv("HOME");
    std::error_code ignored;
    const bool is_home =
        home && fs::equivalent(folder, home, ignored) && !fs::equivalent(folder, ".", ignored);
    fs::create_directories(copy_of(folder));
    const auto too_large =
        too_large_in(folder, is_home ? CopyBudget{2000, 32 << 20} : CopyBudget{20'000, 512 << 20});
    for (const auto& entry : fs::directory_iterator(folder, ignored))
      copy_entry(entry, too_large.contains(entry));
  }

  void copy_entry(const fs::directory_entry& entry, bool is_too_large) {
    const fs::path copy = copy_of(entry);
    std::error_code ignored;
    const auto status = entry.symlink_status(ignored);
    if (folders_.contains(entry) || is_scratch_root(entry)) return;
    const bool is_begun = fs::exists(copy, ignored);
    if (fs::is_symlink(status)) {
      fs::create_symlink(moved(fs::read_symlink(entry, ignored)), copy, ignored);
    } else if (fs::is_directory(status) && (is_begun || !is_too_large)) {
      fs::create_directory(copy);
      for (const auto& within : fs::directory_iterator(entry, ignored)) copy_entry(within, is_too_large);
      fs::permissions(copy, status.permissions(), ignored);
    } else if (is_too_large || !fs::is_regular_file(status)) {
      fs::create_symlink(entry, copy, ignored);
      if (is_too_large) linked_.insert(entry.path());
      return;
    } else if (access(entry.path().c_str(), R_OK) == 0) {
      copy_if_there(entry, copy);
    }
    if (!fs::is_symlink(status)) fs::last_write_time(copy, entry.last_write_time(ignored), ignored);
  }

  /// A full disk is an error, and a file that has just been removed is none.
  static void copy_if_there(const fs::path& file, const fs::path& copy) {
    std::error_code error;
    fs::copy_file(file, copy, error);
    if (error && error != std::errc::no_such_file_or_directory)
      throw fs::filesystem_error("cannot copy", file, error);
  }

  /// So that a path such as ../lib still leads somewhere.
  void link_neighbours(fs::path folder) const {
    constexpr int most_neighbours = 1000;
    std::error_code ignored;
    const auto is_copied = [&](const fs::path& other) { return lies_in(folder, other); };
    while (folder.has_relative_path()) {
      folder = folder.parent_path();
      if (std::ranges::any_of(folders_, is_copied)) continue;
      int count = 0;
      for (const auto& entry : fs::directory_iterator(folder, ignored)) {
        if (++count > most_neighbours) break;
        fs::create_symlink(entry, copy_of(entry), ignored);
      }
    }
  }

  /// With each path in it that lies in one of the folders leading to the copy.
  std::string moved(std::string text) const {
    constexpr std::string_view separators = " \t\n=:,;'\"<>@()|&";
    for (std::size_t at = text.find('/'); at != std::string::npos; at = text.find('/', at + 1)) {
      const std::string_view rest = std::string_view(text).substr(at);
      const auto begins_it = [&](const fs::path& folder) {
        const std::size_t size = folder.native().size();
        return rest.starts_with(folder.native()) && (rest.size() == size || rest[size] == '/' ||
                                                     separators.find(rest[size]) != std::string_view::npos);
      };
      const bool starts_word = at == 0 || separators.find(text[at - 1]) != std::string_view::npos;
      if (!starts_word || begins_it(scratch_) || std::ranges::none_of(folders_, begins_it)) continue;
      text.insert(at, root_.native());
      at += root_.native().size();
    }
    return text;
  }

  std::set<fs::path> folders_;
  fs::path scratch_;
  fs::path root_;
  std::set<std::string> linked_;
  std::optional<FolderWatch> watch_;
};

}  // namespace

std::unique_ptr<View> copied_view(const std::vector<fs::path>& folders, const fs::path& scratch) {
  return std::make_unique<CopiedView>(folders, scratch);
}

}  // namespace brownout
