#include <set>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_folders = 100;

/// Takes one value of `files`. Gives what is wrong with it, if anything.
std::string_view take_files_value(const std::string& text, const std::filesystem::path& folder,
                                  World& world) {
  world.shares_files = iequals(text, "shared");
  if (world.shares_files || iequals(text, "private")) return "";
  std::error_code ignored;
  const char* home = std::getenv("HOME");
  world.private_folders.push_back(
      home && text.starts_with("~/") ? std::filesystem::path(home) / text.substr(2) : folder);
  if (world.private_folders.size() > most_folders) return "there are more than 100 folders";
  if (std::filesystem::weakly_canonical(world.private_folders.back(), ignored) == "/")
    return "the root folder cannot be private";
  // `setup` may make it.
  return world.setup || is_directory(world.private_folders.back(), ignored) ? "" : "there is no such folder";
}

void add_own_folders(const Table& top, World& world) {
  std::set<std::filesystem::path> folders{"", top.node().resolve("")};
  for (const Node& item : top.node().items) folders.insert(item.resolve(""));
  if (const ProgramSpec* program = program_of(world.subject)) folders.insert(program->cwd);
  for (const ServerSpec& server : world.servers) folders.insert(server.program.cwd);
  world.private_folders.insert(world.private_folders.end(), folders.begin(), folders.end());
}

}  // namespace

void read_files(const Table& top, Table& subject, const Overrides& overrides, World& world) {
  constexpr std::string_view advice = R"(write "private", "shared", or folders that are to be private too)";
  const auto items = subject.items("files");
  for (const Node* item : items) {
    const auto text = subject.text_of(*item, "files");
    const std::string problem(text ? take_files_value(*text, item->resolve(*text), world) : "");
    if (!problem.empty()) subject.report_error_at(item->span, problem, std::string(advice));
    if (world.shares_files && items.size() > 1)
      subject.report_error_at(item->span, "shared files have no private folders", std::string(advice));
  }
  for (const auto& text : overrides.files) {
    auto problem = take_files_value(text, text, world);
    if (world.shares_files && overrides.files.size() > 1) problem = "shared files have no private folders";
    if (!problem.empty())
      throw BadInput(fmt::format(R"(--files cannot be "{}": {}; {})", text, problem, advice));
  }
  add_own_folders(top, world);
}

}  // namespace brownout
