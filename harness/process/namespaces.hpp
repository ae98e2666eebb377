#pragma once

namespace brownout {

/// The descriptors by which a process joins a run's private files. -1 stands for brownout's own.
struct Namespaces {
  int user = -1;
  int mounts = -1;
  int ipc = -1;
  int root = -1;  ///< its root folder, which under chroot is not the namespace's
};

}  // namespace brownout
