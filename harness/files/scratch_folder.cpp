#include "harness/files/scratch_folder.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>

#include "harness/process/descriptor.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_prefix = "brownout-runs-";

fs::path make_folder_in(const fs::path& parent, std::string_view prefix) {
  std::string name = (parent / prefix).string() + "XXXXXX";
  // A server may run as another user, and has to get through.
  if (mkdtemp(name.data()) == nullptr || chmod(name.c_str(), 0711) != 0)
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a folder for a run's files in TMPDIR");
  return name;
}

void remove_whole(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  if (!error) return;
  // Nothing can be taken out of a folder that was left read-only.
  fs::permissions(folder, fs::perms::owner_all, error);
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(error))) fs::permissions(*entry, fs::perms::owner_all, error);
  }
  fs::remove_all(folder, error);
}

/// The parent of all scratch folders, and a shell that removes it if brownout dies. The shell learns of that
/// from the end of its input, and tries again for as long as dying subjects may still write.
class ScratchRoot {
 public:
  ScratchRoot() : path_(make_folder_in(fs::canonical(fs::temp_directory_path()), scratch_prefix)) {
    std::array ends{-1, -1};
    std::ignore = pipe2(ends.data(), O_CLOEXEC);
    const Descriptor input(ends[0], "a pipe");
    lifeline_ = ends[1];
    start_cleaner(input);
  }
  ScratchRoot(const ScratchRoot&) = delete;
  ScratchRoot& operator=(const ScratchRoot&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory can throw here
  ~ScratchRoot() {
    remove_whole(path_);
    if (cleaner_ > 0 && kill(cleaner_, SIGKILL) == 0) waitpid(cleaner_, nullptr, 0);
    close(lifeline_);
  }

  const fs::path& path() const { return path_; }

 private:
  void start_cleaner(const Descriptor& input) {
    std::array<std::string, 3> words{
        "sh", "-c",
        R"(read -r _; for _ in 1 2 3 4 5; do chmod -R u+rwX "$FOLDER"; rm -rf "$FOLDER" && exit; sleep 1; done)"};
    // Not among its arguments, which whoever kills brownout by its name would match.
    std::array<std::string, 2> variables{"FOLDER=" + path_.string(), "PATH=/usr/bin:/bin"};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
    const std::array<char*, 3> environment{variables[0].data(), variables[1].data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn(&cleaner_, "/bin/sh", &actions, &attributes, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
  }

  fs::path path_;
  int lifeline_ = -1;
  pid_t cleaner_ = 0;
};

const fs::path& scratch_root() {
  static const ScratchRoot root;
  return root.path();
}

}  // namespace

ScratchFolder::ScratchFolder() : path_(make_folder_in(scratch_root(), "")) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory can throw here
ScratchFolder::~ScratchFolder() { remove_whole(path_); }

bool is_scratch_root(const fs::path& path) { return path.filename().string().starts_with(scratch_prefix); }

}  // namespace brownout
