#include "core/base/descriptor_path.hpp"

#include <unistd.h>

#include <atomic>

#include <fmt/format.h>

namespace brownout {
namespace {

std::atomic<pid_t> descriptor_host{0};

}  // namespace

std::string own_proc_folder() {
  const pid_t host = descriptor_host;
  return fmt::format("/proc/{}", host != 0 ? host : getpid());
}

std::string descriptor_path(int number) { return fmt::format("{}/fd/{}", own_proc_folder(), number); }

void show_descriptors_through(pid_t process) { descriptor_host = process; }

}  // namespace brownout
