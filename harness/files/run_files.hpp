#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/files/scratch_folder.hpp"
#include "harness/files/view.hpp"
#include "harness/files/write_log.hpp"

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
  bool has_view() const { return view_ != nullptr; }

  /// What has changed since the view was taken. Without one, only what is in STATE_DIR.
  LeftFiles left() const;

  WriteLog writes_of_servers;
  WriteLog writes_of_subject;

 private:
  std::string name_of(const std::filesystem::path& path) const;
  std::vector<std::string> written_elsewhere() const;

  ScratchFolder scratch_;
  std::filesystem::path state_ = scratch_.path() / "state";
  std::filesystem::path own_tmpdir_;  ///< in place of /tmp
  std::string obstacle_;              ///< why there can be no overlay
  std::unique_ptr<View> view_;
  /// The folders that files are named from, with what takes their place.
  std::vector<std::pair<std::filesystem::path, std::string>> roots_{{state_, "$STATE_DIR"}};
  std::vector<FolderWatch> watches_;
};

}  // namespace brownout
