#pragma once

#include <linux/filter.h>

#include "harness/process/namespaces.hpp"

// The keeper is a small process between brownout and a subject. Orphans of the subject become its children,
// so it can end them all, even those that left their process group, and even after brownout was killed.
namespace brownout {

struct KeeperOrders {
  char* const* arguments;
  char** environment;
  const char* directory;
  int input;
  int output;
  int errors;
  int control;  ///< a byte on this stream means "send SIGTERM", and its end "stop"; the report is written to
                ///< it
  /// If there is one, the first message on `control` is an errno, and with 0 the filter's listener.
  const sock_fprog* filter = nullptr;
  bool needs_filter = false;  ///< without it, the subject must not start
  Namespaces namespaces;
};

struct KeeperReport {
  int directory_error = 0;  ///< as errno
  int start_error = 0;
  int wait_status = 0;
};

/// The whole life of the keeper, to be called in the child of a fork. The parent has threads, so this
/// allocates nothing and takes no lock.
[[noreturn]] void keep(const KeeperOrders& orders);

}  // namespace brownout
