#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Reading /proc. What has gone with its process reads as empty. Any other failure throws
// std::system_error, because a process that cannot be seen must not pass for one that has ended.
namespace brownout::warp {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Throws errno, as the failure to `action`.
[[noreturn]] void fail_to(const std::string& action);

Descriptor open_proc(const std::string& path);
std::string read_proc(const std::string& path);

/// A one-line file that is read again and again. It stays open unless descriptors are getting scarce.
class ProcLine {
 public:
  explicit ProcLine(std::string path) : path_{std::move(path)} {}
  std::string read();

 private:
  std::string path_;
  Descriptor file_;
};

struct NumberedEntry {
  int number = 0;
  std::uint64_t inode = 0;
};

/// The processes, threads or descriptors that a folder lists.
std::vector<NumberedEntry> numbered_entries(const Descriptor& folder);

/// The number that follows `label` in `text`.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view label);

/// A `stat` file's field, numbered as in proc(5), from 3.
std::string_view stat_field(std::string_view stat, int number);
pid_t parent_in(std::string_view stat);
std::string_view name_in_stat(std::string_view stat);

/// A copy of another process's descriptor, if the system allows that.
Descriptor borrow_descriptor(pid_t pid, int number);

}  // namespace brownout::warp
