#include "harness/clocks/warp/descriptors.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp {
namespace {

std::string link_path(const std::string& thread_folder, const OpenFile& file) {
  return fmt::format("{}/fd/{}", thread_folder, file.number);
}

FileKind kind_of_socket(const std::string& path, std::string& description) {
  std::array<char, 64> name{};
  if (getxattr(path.c_str(), "system.sockprotoname", name.data(), name.size() - 1) < 0) {
    fail_to("examine " + path);
  }
  const std::string_view protocol = name.data();
  if (protocol == "TCP") return FileKind::tcp4;
  if (protocol == "TCPv6") return FileKind::tcp6;
  if (protocol.starts_with("UNIX")) return FileKind::unix_socket;
  // The kernel answers a question about routes before the call that asked it returns.
  if (protocol == "NETLINK") return FileKind::inert;
  description = fmt::format("a {} socket", protocol);
  return FileKind::outside;
}

FileKind kind_of_anonymous(std::string_view name) {
  if (name == "[timerfd]") return FileKind::timerfd;
  if (name == "[io_uring]") return FileKind::io_ring;
  const bool own = name == "[eventpoll]" || name == "[eventfd]" || name == "[signalfd]" || name == "[pidfd]";
  return own ? FileKind::inert : FileKind::outside;
}

void examine(OpenFile& file, const std::string& path) {
  constexpr std::string_view anonymous = "anon_inode:";
  constexpr unsigned memory_devices = 1;  // null, zero, random
  struct stat link{};
  struct stat status{};
  if (lstat(path.c_str(), &link) != 0 || stat(path.c_str(), &status) != 0) fail_to("examine " + path);
  file.inode = status.st_ino;
  file.reads = (link.st_mode & S_IRUSR) != 0;
  file.writes = (link.st_mode & S_IWUSR) != 0;
  file.description = file.target;
  if (file.target.starts_with(anonymous)) {
    file.description = file.target.substr(anonymous.size());
    file.kind = kind_of_anonymous(file.description);
  } else if (file.target.starts_with("pipe:")) {
    file.kind = FileKind::pipe;
  } else if (file.target.starts_with("socket:")) {
    file.kind = kind_of_socket(path, file.description);
  } else if (S_ISFIFO(status.st_mode)) {
    file.description = "the named pipe " + file.target;
    file.kind = FileKind::outside;
  } else if (S_ISCHR(status.st_mode) && major(status.st_rdev) != memory_devices) {
    file.kind = FileKind::outside;
  }
}

}  // namespace

std::vector<OpenFile> open_files(const std::string& thread_folder, const std::vector<OpenFile>& known) {
  const Descriptor folder = open_proc(thread_folder + "/fd");
  std::vector<OpenFile> files;
  std::array<char, 512> link;
  for (const auto& [number, inode] : numbered_entries(folder)) {
    const ssize_t size =
        readlinkat(folder.number(), fmt::format_int{number}.c_str(), link.data(), link.size());
    if (size < 0) fail_to(fmt::format("read {}/fd/{}", thread_folder, number));
    const std::string_view target{link.data(), static_cast<std::size_t>(size)};
    const auto same = std::lower_bound(known.begin(), known.end(), number,
                                       [](const OpenFile& file, int wanted) { return file.number < wanted; });
    if (same != known.end() && same->number == number && same->target == target) {
      files.push_back(*same);
    } else {
      OpenFile& file = files.emplace_back(OpenFile{number, std::string{target}});
      examine(file, link_path(thread_folder, file));
    }
  }
  return files;
}

bool has_writer(const std::string& thread_folder, const OpenFile& pipe) {
  const std::string path = link_path(thread_folder, pipe);
  const Descriptor end{open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  pollfd state{.fd = end.number()};
  if (!end || poll(&state, 1, 0) < 0) fail_to("examine " + path);
  return (state.revents & POLLHUP) == 0;
}

std::string descriptor_info(const std::string& thread_folder, const OpenFile& file) {
  return read_proc(fmt::format("{}/fdinfo/{}", thread_folder, file.number));
}

bool has_requests(const std::string& thread_folder, const OpenFile& ring) {
  const std::string info = descriptor_info(thread_folder, ring);
  const auto submitted = number_after(info, "SqTail:");
  return !submitted || submitted != number_after(info, "CqTail:");
}

}  // namespace brownout::warp
