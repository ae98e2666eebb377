#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "harness/files/mount_steps.hpp"
#include "harness/files/user_namespace.hpp"
#include "harness/files/view.hpp"
#include "harness/process/descriptor_passing.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// In memory, where it goes with the view. Before Linux 6.6 a tmpfs lacks the attributes that an overlay
/// without privileges needs, and the layers then stay on the disk.
bool enter_layers(const char* folder, bool is_privileged) {
  const auto takes_attributes = [&] {
    return is_privileged || setxattr(folder, "user.brownout", "", 0, 0) == 0;
  };
  if (mount("tmpfs", folder, "tmpfs", 0, "size=25%,mode=700") != 0) return false;
  return (takes_attributes() || (umount(folder) == 0 && takes_attributes())) && chdir(folder) == 0;
}

/// The whole life of a child of `fork`. It sends an errno, or with 0 the descriptors that keep the view
/// alive.
[[noreturn]] void make_view(int user_namespace, bool is_privileged, const char* layers,
                            const std::vector<MountStep>& steps, int socket) {
  // With IPC of its own, the shared memory of a server that is killed does not stay behind.
  const bool is_made =
      (user_namespace < 0 || setns(user_namespace, CLONE_NEWUSER) == 0) &&
      unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
      mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 && enter_layers(layers, is_privileged) &&
      std::ranges::all_of(steps, [](const MountStep& step) { return take_step(step) || step.is_optional; });
  if (!is_made) {
    send_descriptors(socket, errno, {}, MSG_NOSIGNAL);
    _exit(0);
  }
  const std::array kept{open("/proc/self/ns/mnt", O_RDONLY), open("/proc/self/ns/ipc", O_RDONLY),
                        open("/", O_PATH), open(".", O_PATH)};
  send_descriptors(socket, 0, kept, MSG_NOSIGNAL);
  _exit(0);
}

bool is_on_overlay(const Descriptor& folder) {
  struct statfs system{};
  return fstatfs(folder.number(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/// Moves what is in it, which keeps each file's times and mode.
void move_into_new_folder(const fs::path& folder, const fs::path& fresh) {
  const auto modified = fs::last_write_time(folder);
  const auto mode = fs::status(folder).permissions();
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add);
  fs::create_directory(fresh);
  for (const auto& entry : std::vector<fs::directory_entry>(fs::directory_iterator(folder), {})) {
    const fs::path place = fresh / entry.path().filename();
    fs::is_directory(entry.symlink_status()) ? move_into_new_folder(entry, place) : fs::rename(entry, place);
  }
  fs::permissions(fresh, mode);
  fs::last_write_time(fresh, modified);
  fs::remove(folder);
}

/// Without privileges an overlay refuses to rename a folder that was there before. One that the run has made
/// can be renamed, so this makes it anew.
void let_folder_be_renamed(int root, const fs::path& path) {
  const fs::path whole = path.has_filename() ? path : path.parent_path();
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  const long found = syscall(SYS_openat2, root, whole.parent_path().c_str(), &how, sizeof how);
  if (found < 0) return;
  const Descriptor parent(static_cast<int>(found), "a folder");
  const fs::path folder = fmt::format("/proc/self/fd/{}/{}", found, whole.filename().string());
  const fs::path aside = fmt::format("/proc/self/fd/{}/.brownout-renaming", found);
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error)) || !is_on_overlay(parent)) return;
  try {
    fs::rename(folder, aside, error);
    if (error == std::errc::cross_device_link) move_into_new_folder(folder, aside);
    fs::rename(aside, folder, error);
  } catch (const fs::filesystem_error&) {
    // The subject's own call then fails, and it can say so.
    return;
  }
}

class OverlayView final : public View {
 public:
  OverlayView(std::vector<fs::path> folders, const fs::path& scratch)
      : user_namespace_(user_namespace_for_mounts()), is_privileged_(mounts_are_privileged(user_namespace_)) {
    if (fs::is_directory("/dev/shm")) folders.push_back(fs::canonical("/dev/shm"));
    MountPlan plan = plan_to_cover(folders, scratch, is_privileged_);
    const fs::path layers = scratch / "layers";
    fs::create_directory(layers);
    std::array ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    const Descriptor ours(ends[0], "a socket");
    const pid_t child = fork();
    if (child == 0) make_view(user_namespace_, is_privileged_, layers.c_str(), plan.steps, ends[1]);
    close(ends[1]);
    std::array kept{-1, -1, -1, -1};
    const int error = child < 0 ? errno : receive_descriptors(ours.number(), kept);
    if (child > 0) waitpid(child, nullptr, 0);
    if (error != 0) throw std::system_error(error, std::generic_category(), "no overlay");
    for (const int number : kept) kept_.emplace_back(number, "a descriptor of a namespace");
    folders_ = std::move(folders);
    layers_ = std::move(plan.layers);
    std::set<fs::path> parts = plan.rebuilt;
    parts.insert(scratch.parent_path());
    for (const auto& [folder, layer] : layers_) parts.insert(folder);
    for (const fs::path& folder : plan.rebuilt)
      watches_.emplace_back(FileChange{folder, folder, within(kept_[2]) / folder.relative_path()}, parts);
  }

  void add_changes(FileChanges& changes) const override {
    for (const auto& [folder, layer] : layers_) add_layer(changes, within(kept_[3]) / layer, folder);
    for (const FolderWatch& watch : watches_) watch.add_to(changes);
  }

  bool covers(const fs::path& path) const override {
    return std::ranges::any_of(folders_, [&](const fs::path& folder) { return lies_in(path, folder); });
  }

  void admit(Launch& launch) const override {
    launch.namespaces = {user_namespace_, kept_[0].number(), kept_[1].number(), kept_[2].number()};
    if (is_privileged_) return;
    launch.supervision.before_rename = [root = launch.namespaces.root](const fs::path& path) {
      let_folder_be_renamed(root, path);
    };
  }

 private:
  static fs::path within(const Descriptor& folder) {
    return fmt::format("/proc/self/fd/{}", folder.number());
  }

  int user_namespace_;
  bool is_privileged_;
  std::vector<Descriptor> kept_;  ///< two namespaces, the root, and the folder of the layers
  std::vector<fs::path> folders_;
  std::map<fs::path, std::string> layers_;
  std::vector<FolderWatch> watches_;
};

}  // namespace

std::unique_ptr<View> overlay_view(const std::vector<fs::path>& folders, const fs::path& scratch) {
  return std::make_unique<OverlayView>(folders, scratch);
}

}  // namespace brownout
