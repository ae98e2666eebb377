#include "harness/draft/draft_files.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/draft/draft_text.hpp"
#include "harness/scenario/load.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

std::filesystem::path bodies_folder(const std::filesystem::path& file) {
  return file.parent_path() / (file.stem().string() + "_replies");
}

}  // namespace

void check_draft_place(const std::filesystem::path& file, bool may_replace) {
  for (const auto& place : {file, bodies_folder(file)}) {
    if (!may_replace && exists(symlink_status(place)))
      throw BadInput(fmt::format("{} is there already. Name another file, or add --force to replace it",
                                 place.string()));
  }
  require_writable(file);
}

void write_draft(const Draft& draft, const std::filesystem::path& file) {
  const auto folder = bodies_folder(file);
  const DraftFiles files = render_draft(draft, folder.filename().string());
  for (const auto& [name, content] : files.others) write_whole(folder / name, content);
  // Written first, since a recording may have made real writes and cannot just be made again.
  write_whole(file, files.scenario);
  load_scenario({file});
}

}  // namespace brownout
