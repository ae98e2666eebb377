#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/files/scratch_folder.hpp"
#include "harness/files/view.hpp"

namespace brownout {

/// The files of one run: its STATE_DIR, and its view of the user's folders once that is taken.
class RunFiles {
 public:
  /// Throws std::system_error.
  explicit RunFiles(bool will_take_view);

  const std::filesystem::path& state() const { return state_; }
  /// For what brownout itself shares with the run's processes.
  const std::filesystem::path& scratch() const { return scratch_.path(); }

  /// Of these folders, HOME and TMPDIR, as they are now. Gives a note on each thing that is not private.
  std::vector<std::string> take_view(const std::vector<std::filesystem::path>& folders);
  /// Makes that program start within the view, if there is one. This must outlive the program.
  void admit(Launch& launch) const;

 private:
  ScratchFolder scratch_;
  std::filesystem::path state_ = scratch_.path() / "state";
  std::filesystem::path own_tmpdir_;  ///< in place of /tmp
  std::string obstacle_;              ///< why there can be no overlay
  std::unique_ptr<View> view_;
};

}  // namespace brownout
