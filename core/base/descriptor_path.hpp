#pragma once

#include <sys/types.h>

#include <string>

// How the processes that brownout starts open its files in memory.

namespace brownout {

/// The folder in /proc that shows brownout's descriptors and its program.
std::string own_proc_folder();
std::string descriptor_path(int number);

/// From now on that folder is this process's, which shares brownout's descriptors.
void show_descriptors_through(pid_t process);

}  // namespace brownout
