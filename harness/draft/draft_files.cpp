#include "harness/draft/draft_files.hpp"

#include <unistd.h>

#include <fstream>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/draft/draft_text.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/scenario/load.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

std::filesystem::path bodies_folder(const std::filesystem::path& file) {
  return file.parent_path() / (file.stem().string() + "_replies");
}

/// A hidden folder beside the scenario, from which files only have to be moved.
class StagingFolder {
 public:
  explicit StagingFolder(const std::filesystem::path& scenario)
      : path_(scenario.parent_path() / fmt::format(".brownout-{}", getpid())) {}
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }

  void add(const std::string& name, std::string_view content) const {
    create_directories(path_);
    std::ofstream file(path_ / name, std::ios::binary);
    if (!(file << content << std::flush))
      throw std::system_error(errno, std::generic_category(), "cannot write " + (path_ / name).string());
  }
  void move_to(const std::filesystem::path& folder, const std::string& name) const {
    create_directories(folder);
    rename(path_ / name, folder / name);
  }

 private:
  std::filesystem::path path_;
};

}  // namespace

void check_draft_place(const std::filesystem::path& file, bool may_replace) {
  for (const auto& place : {file, bodies_folder(file)}) {
    if (!may_replace && exists(symlink_status(place)))
      throw BadInput(fmt::format("{} is there already. Name another file, or add --force to replace it",
                                 place.string()));
  }
  require_writable(file);
}

void write_draft(const Draft& draft, const std::filesystem::path& file, OnInterrupt on_interrupt) {
  const auto folder = bodies_folder(file);
  const DraftFiles files = render_draft(draft, folder.filename().string());
  const StagingFolder staged(file);
  for (const auto& [name, content] : files.others) staged.add(name, content);
  if (on_interrupt == OnInterrupt::replace_nothing) stop_if_interrupted();
  for (const auto& [name, content] : files.others) staged.move_to(folder, name);
  // Written first, since a recording may have made real writes and cannot just be made again.
  write_whole(file, files.scenario);
  load_scenario({file});
}

}  // namespace brownout
