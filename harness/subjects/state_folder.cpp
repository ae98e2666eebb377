#include "harness/subjects/state_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace brownout {

namespace fs = std::filesystem;

StateFolder::StateFolder() {
  std::string name = fs::absolute(fs::temp_directory_path() / "brownout-state-XXXXXX");
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make a folder for STATE_DIR in TMPDIR");
  path_ = name;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory can throw here
StateFolder::~StateFolder() {
  std::error_code error;
  fs::remove_all(path_, error);
  if (!error) return;
  // Nothing can be taken out of a folder that was left read-only.
  fs::permissions(path_, fs::perms::owner_all, error);
  for (fs::recursive_directory_iterator entry(path_, error), end; entry != end; entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(error))) fs::permissions(*entry, fs::perms::owner_all, error);
  }
  fs::remove_all(path_, error);
}

}  // namespace brownout
