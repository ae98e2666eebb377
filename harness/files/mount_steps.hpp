#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace brownout {

/// One step towards a view. They are worked out first, since the child of a fork that takes them may not
/// allocate. A relative path starts in the folder of the view's layers.
struct MountStep {
  enum class Action { make_folder, copy_file, make_link, overlay, bind, bind_read_only, attach };

  Action action = Action::make_folder;
  std::string source;  ///< of an overlay, its options
  std::string target;
  mode_t mode = 0700;
  uid_t owner = 0;
  gid_t group = 0;
  bool is_optional = false;
};

/// With all privileges an overlay can copy any file, and rename any folder.
bool mounts_are_privileged(int user_namespace);

struct MountPlan {
  std::vector<MountStep> steps;
  std::map<std::filesystem::path, std::string> layers;  ///< by folder, the upper layer of its overlay
  std::set<std::filesystem::path> rebuilt;              ///< folders that are made anew, entry by entry
};

/// Lays an overlay over each folder, and keeps `scratch` and the Unix sockets within them as they are.
MountPlan plan_to_cover(const std::vector<std::filesystem::path>& folders,
                        const std::filesystem::path& scratch, bool is_privileged);

/// Whether it worked; otherwise see errno.
bool take_step(const MountStep& step);

}  // namespace brownout
