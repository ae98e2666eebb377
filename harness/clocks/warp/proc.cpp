#include "harness/clocks/warp/proc.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <system_error>

namespace brownout::warp {
namespace {

bool has_gone() { return errno == ENOENT || errno == ESRCH; }

bool descriptors_to_spare(const Descriptor& newest) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && static_cast<rlim_t>(newest.number()) < limit.rlim_cur / 2;
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void fail_to(const std::string& action) {
  throw std::system_error{errno, std::generic_category(), "cannot " + action};
}

Descriptor open_proc(const std::string& path) {
  Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && !has_gone()) fail_to("read " + path);
  return file;
}

std::string read_proc(const std::string& path) {
  const Descriptor file = open_proc(path);
  std::string text;
  std::array<char, 4096> piece;
  while (file) {
    const ssize_t size = read(file.number(), piece.data(), piece.size());
    if (size < 0 && !has_gone()) fail_to("read " + path);
    if (size <= 0) break;
    text.append(piece.data(), size);
  }
  return text;
}

std::string ProcLine::read() {
  const bool opened = !file_;
  if (opened) file_ = open_proc(path_);
  if (!file_) return {};
  std::array<char, 1024> line;
  const ssize_t size = pread(file_.number(), line.data(), line.size(), 0);
  if (size < 0 && !has_gone()) fail_to("read " + path_);
  if (opened && !descriptors_to_spare(file_)) file_ = Descriptor{};
  return size > 0 ? std::string(line.data(), size) : std::string{};
}

std::vector<NumberedEntry> numbered_entries(const Descriptor& folder) {
  std::vector<NumberedEntry> entries;
  alignas(dirent64) std::array<char, 16384> batch;
  while (folder) {
    const ssize_t size = getdents64(folder.number(), batch.data(), batch.size());
    if (size < 0 && !has_gone()) fail_to("list a folder of /proc");
    if (size <= 0) break;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(batch.data() + at);
      if (const auto number = leading_number(entry->d_name)) {
        entries.push_back({static_cast<int>(*number), entry->d_ino});
      }
      at += entry->d_reclen;
    }
  }
  return entries;
}

std::optional<std::int64_t> number_after(std::string_view text, std::string_view label) {
  const auto place = text.find(label);
  if (place == std::string_view::npos) return std::nullopt;
  const auto start = text.find_first_not_of(" \t", place + label.size());
  return start == std::string_view::npos ? std::nullopt : leading_number(text.substr(start));
}

std::string_view stat_field(std::string_view stat, int number) {
  // The name may hold spaces and brackets, but nothing after it does.
  auto space = stat.rfind(')');
  for (int field = 3; field <= number && space != std::string_view::npos; ++field) {
    space = stat.find(' ', space + 1);
  }
  if (space == std::string_view::npos) return {};
  return stat.substr(space + 1, stat.find(' ', space + 1) - space - 1);
}

pid_t parent_in(std::string_view stat) {
  return static_cast<pid_t>(leading_number(stat_field(stat, 4)).value_or(0));
}

std::string_view name_in_stat(std::string_view stat) {
  const auto start = stat.find('(') + 1;
  return stat.substr(start, stat.rfind(')') - start);
}

Descriptor borrow_descriptor(pid_t pid, int number) {
  const Descriptor process{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))};
  return Descriptor{process ? static_cast<int>(syscall(SYS_pidfd_getfd, process.number(), number, 0)) : -1};
}

}  // namespace brownout::warp
