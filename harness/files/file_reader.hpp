#pragma once

#include "harness/files/changes.hpp"

namespace brownout {

/// Reads the files that one run has left, within the limits of a run.
class FileReader {
 public:
  static constexpr std::uint64_t most_bytes = std::uint64_t{4} << 30;

  /// Sets its size, its digest and its first bytes. False once the files are over `most_bytes`.
  bool read(const FileChange& change, LeftFile& file);

 private:
  std::uint64_t bytes_read_ = 0;
  std::size_t room_ = 32 << 20;
};

}  // namespace brownout
