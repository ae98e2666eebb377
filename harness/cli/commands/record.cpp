#include "harness/record/record.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/text.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/publish_draft.hpp"
#include "harness/draft/draft_files.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

void tell_of_ending(const Recording& recording) {
  constexpr std::size_t most_output = 3000;
  std::string text = fmt::format("The program ended with {}, after {} to a host other than this machine.\n",
                                 recording.exit->describe(), counted(recording.requests, "request"));
  const std::string output = clip_middle(recording.output, most_output);
  for (const auto line : lines_of(output)) text += escape_terminal(fmt::format("  | {}", line)) + "\n";
  print(stdout, text);
}

std::vector<std::string> as_seen_from(const std::filesystem::path& scenario, std::vector<std::string> paths) {
  for (auto& path : paths)
    path = proximate(std::filesystem::absolute(path), absolute(scenario).parent_path()).string();
  return paths;
}

}  // namespace

ExitCode record_command(const Arguments& arguments) {
  if (!arguments.command)
    throw BadInput(
        "name the program to record after --, as in: brownout record shop.toml -- python3 client.py");
  const std::filesystem::path file = arguments.paths.front();
  check_draft_place(file, arguments.force);
  print(stderr, arguments.stand_ins.empty()
                    ? "Recording one run against the program's real hosts. Its writes are real.\n"
                    : "Recording one run against the servers of --to, and the real hosts for all others. Its "
                      "writes are real.\n");
  const AuditTarget& target = arguments.audit;
  Recording recording =
      record({arguments.command->words, arguments.stand_ins, arguments.overrides.allow_hosts, target.protos,
              target.proto_paths, target.http2});
  recording.draft.protos = as_seen_from(file, target.protos);
  recording.draft.proto_paths = as_seen_from(file, target.proto_paths);
  const bool worked = recording.exit && recording.exit->clean();
  if (recording.exit && (!worked || recording.requests == 0)) tell_of_ending(recording);
  // A scenario's command starts in the scenario's folder.
  if (!is_same_file(absolute(file).parent_path(), ".")) recording.draft.command.clear();
  publish_draft(recording.draft, file.string(), OnInterrupt::write_all_the_same);
  return worked ? ExitCode::passed : ExitCode::gate_failed;
}

}  // namespace brownout
