#include "harness/files/mount_steps.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "harness/files/scratch_folder.hpp"
#include "harness/files/view.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;
using Action = MountStep::Action;

std::set<fs::path> mount_points() {
  std::set<fs::path> points;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  mntent entry{};
  std::array<char, 8192> text{};
  while (table && getmntent_r(table.get(), &entry, text.data(), text.size())) points.insert(entry.mnt_dir);
  return points;
}

/// Through an overlay they would refuse every connection.
std::set<fs::path> bound_unix_sockets() {
  std::set<fs::path> sockets;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    std::error_code ignored;
    if (const auto path = line.find(" /"); path != std::string::npos)
      sockets.insert(fs::canonical(line.substr(path + 1), ignored));
  }
  return sockets;
}

/// Builds each folder's view under "views", from where it is then attached in the folder's place.
class StepPlanner {
 public:
  explicit StepPlanner(bool is_privileged) : is_privileged_(is_privileged) {}

  void cover(const fs::path& folder) {
    struct stat status{};
    const auto is_covered = [&](const auto& view) { return lies_in(folder, view.first); };
    // One overlay for both lets a file be moved from one to the other.
    if (stat(folder.c_str(), &status) != 0 ||
        (std::ranges::any_of(views_, is_covered) && can_copy_up(folder, status)))
      return;
    const std::string view = fmt::format("view{}", views_.size());
    add_folder(folder, status, view, false);
    views_.emplace_back(folder, view);
  }

  MountPlan finish(const fs::path& scratch) {
    const auto sockets = bound_unix_sockets();
    for (const auto& [folder, view] : views_) {
      for (const fs::path& socket : sockets) {
        if (lies_in(socket, folder))
          steps_.push_back({.action = Action::bind,
                            .source = socket,
                            .target = view / socket.lexically_relative(folder),
                            .is_optional = true});
      }
      if (!lies_in(scratch, folder)) continue;
      const fs::path place = view / scratch.lexically_relative(folder);
      for (const fs::path& above : {place.parent_path(), place})
        steps_.push_back(
            {.target = above, .mode = 0711, .owner = geteuid(), .group = getegid(), .is_optional = true});
      steps_.push_back({.action = Action::bind, .source = scratch, .target = place});
    }
    for (const auto& [folder, view] : views_)
      steps_.push_back({.action = Action::attach, .source = view, .target = folder});
    return {std::move(steps_), std::move(layers_), std::move(rebuilt_)};
  }

 private:
  static constexpr std::size_t most_steps = 20'000;
  static constexpr off_t most_copied_bytes = 256 << 20;

  /// An overlay cannot change what belongs to a user or a group that its namespace does not know.
  bool can_copy_up(const fs::path& path, const struct stat& status) const {
    return is_privileged_ || (status.st_uid == geteuid() && status.st_gid == getegid()) ||
           access(path.c_str(), W_OK) != 0;
  }

  /// An overlay would hide them, and without privileges the kernel refuses that.
  bool has_mounts_below(const fs::path& folder) const {
    const auto next = mount_points_.upper_bound(folder);
    return next != mount_points_.end() && lies_in(*next, folder);
  }

  bool holds_foreign_entries(const fs::path& folder) const {
    std::error_code ignored;
    struct stat status{};
    return std::ranges::any_of(fs::directory_iterator(folder, ignored), [&](const fs::path& entry) {
      return lstat(entry.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
             !can_copy_up(entry, status);
    });
  }

  void add(Action action, const std::string& source, const std::string& target, const struct stat& status) {
    steps_.push_back({action, source, target, status.st_mode & 07777, status.st_uid, status.st_gid});
  }

  void add_folder(const fs::path& folder, const struct stat& status, const fs::path& view, bool is_part) {
    add(Action::make_folder, "", view, status);
    const bool has_room = steps_.size() < most_steps && copied_bytes_ < most_copied_bytes;
    if (has_mounts_below(folder) ||
        (has_room && !can_copy_up(folder, status) && holds_foreign_entries(folder))) {
      std::error_code ignored;
      for (const fs::path& entry : fs::directory_iterator(folder, ignored))
        add_entry(entry, view / entry.filename());
      rebuilt_.insert(folder);
      return;
    }
    // Some file systems take no overlay. Such a part can then still be read.
    const bool may_be_read_only = is_part && mount_points_.contains(folder);
    if (may_be_read_only)
      steps_.push_back(
          {.action = Action::bind_read_only, .source = folder, .target = view, .is_optional = true});
    const std::size_t layer = steps_.size();
    // Through a link, so that no character of the path is taken for a separator of options.
    add(Action::make_link, folder, fmt::format("lower{}", layer), status);
    add(Action::make_folder, "", layers_[folder] = fmt::format("upper{}", layer), status);
    steps_.push_back({.target = fmt::format("work{}", layer)});
    const auto options = fmt::format("lowerdir=lower{0},upperdir=upper{0},workdir=work{0},volatile,{1}",
                                     layer, is_privileged_ ? "redirect_dir=on" : "userxattr");
    steps_.push_back(
        {.action = Action::overlay, .source = options, .target = view, .is_optional = may_be_read_only});
  }

  void add_entry(const fs::path& entry, const fs::path& view) {
    constexpr off_t largest_copy = 16 << 20;
    struct stat status{};
    std::error_code ignored;
    if (lstat(entry.c_str(), &status) != 0 || is_scratch_root(entry)) return;
    if (S_ISDIR(status.st_mode)) return add_folder(entry, status, view, true);
    if (S_ISLNK(status.st_mode))
      return add(Action::make_link, fs::read_symlink(entry, ignored), view, status);
    const bool is_copied = S_ISREG(status.st_mode) && status.st_size <= largest_copy;
    copied_bytes_ += is_copied ? status.st_size : 0;
    add(Action::copy_file, is_copied ? entry : "/dev/null", view, status);
    steps_.back().is_optional = true;
    if (!is_copied)
      steps_.push_back(
          {.action = Action::bind_read_only, .source = entry, .target = view, .is_optional = true});
  }

  bool is_privileged_;
  std::set<fs::path> mount_points_ = mount_points();
  std::vector<std::pair<fs::path, fs::path>> views_;
  std::vector<MountStep> steps_;
  std::map<fs::path, std::string> layers_;
  std::set<fs::path> rebuilt_;
  off_t copied_bytes_ = 0;
};

bool take_owner_and_mode(const MountStep& step) {
  // Only with privileges can it be given away.
  std::ignore = chown(step.target.c_str(), step.owner, step.group);
  return chmod(step.target.c_str(), step.mode) == 0;
}

bool copy_with_times(const MountStep& step) {
  const int from = open(step.source.c_str(), O_RDONLY | O_CLOEXEC);
  const int to = from < 0 ? -1 : open(step.target.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  struct stat status{};
  const bool copied = to >= 0 && fstat(from, &status) == 0 &&
                      (status.st_size == 0 || sendfile(to, from, nullptr, status.st_size) == status.st_size);
  const std::array times{status.st_atim, status.st_mtim};
  futimens(to, times.data());
  close(from);
  close(to);
  return copied && take_owner_and_mode(step);
}

bool bind_read_only(const char* source, const char* target) {
  struct statvfs mounted{};
  // In a user namespace these flags cannot be dropped.
  constexpr unsigned long kept = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  if (statvfs(source, &mounted) != 0 || mount(source, target, nullptr, MS_BIND, nullptr) != 0) return false;
  if (mount(nullptr, target, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | (mounted.f_flag & kept), nullptr) ==
      0)
    return true;
  umount(target);
  return false;
}

}  // namespace

bool mounts_are_privileged(int user_namespace) {
  std::uint64_t inside = 0;
  std::uint64_t outside = 0;
  std::uint64_t count = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> count;
  return user_namespace < 0 && count == std::numeric_limits<uid_t>::max();
}

MountPlan plan_to_cover(const std::vector<fs::path>& folders, const fs::path& scratch, bool is_privileged) {
  StepPlanner planner(is_privileged);
  // In this order, a folder comes before those within it.
  for (const fs::path& folder : std::set(folders.begin(), folders.end())) planner.cover(folder);
  return planner.finish(scratch);
}

bool take_step(const MountStep& step) {
  const char* source = step.source.c_str();
  const char* target = step.target.c_str();
  switch (step.action) {
    case Action::make_folder:
      return mkdir(target, 0700) == 0 && take_owner_and_mode(step);
    case Action::copy_file:
      return copy_with_times(step);
    case Action::make_link:
      return symlink(source, target) == 0;
    case Action::overlay:
      return mount("overlay", target, "overlay", 0, source) == 0;
    case Action::bind:
      return mount(source, target, nullptr, MS_BIND, nullptr) == 0;
    case Action::bind_read_only:
      return bind_read_only(source, target);
    case Action::attach:
      return mount(source, target, nullptr, MS_BIND | MS_REC, nullptr) == 0;
  }
  return false;
}

}  // namespace brownout
