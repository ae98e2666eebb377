#include "harness/lab/go_subjects.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "core/base/strings.hpp"
#include "harness/clocks/warp/go/go_programs.hpp"

namespace brownout {
namespace {

std::mutex go_parents_mutex;

std::set<std::vector<std::string>>& go_parents() {
  static std::set<std::vector<std::string>> commands;
  return commands;
}

std::filesystem::path file_of(const ProgramSpec& program) {
  const std::string& name = program.command.words.front();
  if (name.find('/') != std::string::npos) return program.cwd / name;
  const char* inherited = std::getenv("PATH");
  std::string_view path = inherited ? inherited : "";
  for (const auto& [variable, value] : program.env) {
    if (variable == "PATH") path = value;
  }
  for (const auto folder : split(path, ':')) {
    if (auto file = program.cwd / folder / name; access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

}  // namespace

bool involves_go(const World& world) {
  const ProgramSpec* program = program_of(world.subject);
  if (!program || program->command.words.empty()) return false;
  if (!program->command.shell && warp::is_go_program(file_of(*program))) return true;
  const std::scoped_lock lock(go_parents_mutex);
  return go_parents().contains(program->command.words);
}

void note_go_child(const World& world) {
  const std::scoped_lock lock(go_parents_mutex);
  if (const ProgramSpec* program = program_of(world.subject)) go_parents().insert(program->command.words);
}

}  // namespace brownout
