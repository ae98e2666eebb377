#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace brownout {

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Takes the result of the system call that opened it, and throws std::system_error if that failed.
  Descriptor(int number, const char* purpose);
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  ~Descriptor();

  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  /// A name by which another process of the same user can open it.
  std::string path() const;

 private:
  int number_;
};

/// A file that is on no disk, so that nothing is left behind however brownout ends.
Descriptor memory_file(std::string_view content);

}  // namespace brownout
