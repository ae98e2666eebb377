#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/duration.hpp"

namespace brownout {

enum class FileKind { file, removed, empty_folder };

/// A file that a run made, changed or removed, as it was at the end.
struct LeftFile {
  /// From the working folder, or else from "~", "$STATE_DIR" or "$TMPDIR", so that it is equal in all runs.
  std::string path;
  FileKind kind = FileKind::file;
  std::uint64_t size = 0;
  std::uint64_t digest = 0;
  std::shared_ptr<const std::string> kept;  ///< its first bytes, and all of a small one
  bool is_as_before = false;                ///< it was written, and holds what it held before the run
  bool is_of_server = false;
  std::vector<Duration> written_at;  ///< the first moments at which a started server set about changing it

  std::string_view bytes() const { return kept ? std::string_view(*kept) : ""; }
  bool is_kept_whole() const { return bytes().size() >= size; }
  bool equals(const LeftFile& other) const {
    return kind == other.kind && size == other.size && digest == other.digest;
  }
};

struct LeftFiles {
  std::vector<LeftFile> files;  ///< by path
  std::string error;            ///< why they could not all be read
  bool are_shared = false;      ///< the run had no view, so only STATE_DIR is known
  /// Some of the files that the subject wrote outside its view. Only runs with no fault look for them.
  std::vector<std::string> elsewhere;
  /// Some of the paths that started servers wrote to, also of files that are gone, and when.
  std::vector<std::pair<std::string, Duration>> writes_of_servers;
};

}  // namespace brownout
