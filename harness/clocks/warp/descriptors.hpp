#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace brownout::warp {

enum class FileKind {
  inert,  ///< only the subject's own threads can make it ready, or it always is
  pipe,
  tcp4,
  tcp6,
  unix_socket,
  timerfd,
  io_ring,
  outside,  ///< a terminal, a named pipe, a datagram socket: something that the run cannot see may write to
            ///< it
};

struct OpenFile {
  int number = 0;
  std::string target;  ///< as /proc names it
  FileKind kind = FileKind::inert;
  std::string description;  ///< of one that is `outside`
  std::uint64_t inode = 0;
  bool reads = false;
  bool writes = false;
};

/// The descriptors of the thread whose folder in /proc is given. Those in `known` are not examined again.
std::vector<OpenFile> open_files(const std::string& thread_folder, const std::vector<OpenFile>& known);

/// Whether any process at all holds the other end of a pipe that is read.
bool has_writer(const std::string& thread_folder, const OpenFile& pipe);

/// Whether the kernel is still working on something that was submitted to an io_uring.
bool has_requests(const std::string& thread_folder, const OpenFile& ring);

std::string descriptor_info(const std::string& thread_folder, const OpenFile& file);

}  // namespace brownout::warp
