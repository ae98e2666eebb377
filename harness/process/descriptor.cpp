#include "harness/process/descriptor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include "core/base/descriptor_path.hpp"

namespace brownout {

Descriptor::Descriptor(int number, const char* purpose) : number_(number) {
  if (number < 0)
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot make {}", purpose));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string Descriptor::path() const { return descriptor_path(number_); }

Descriptor memory_file(std::string_view content) {
  Descriptor file(memfd_create("brownout", MFD_CLOEXEC), "a file in memory");
  if (pwrite(file.number(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw std::system_error(errno, std::generic_category(), "cannot fill a file in memory");
  }
  return file;
}

}  // namespace brownout
