#include "harness/frames/user_code.hpp"

#include <algorithm>
#include <array>

#include "core/base/bad_input.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

bool holds_libraries(const fs::path& folder) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"site-packages", "dist-packages", "node_modules", "vendor", "_vendor", ".git", ".cache"});
  const std::string name = folder.filename();
  std::error_code ignored;
  // Go keeps its modules in folders such as "retry@v1.2.0", and a virtual environment has scripts too.
  return std::ranges::count(names, name) > 0 || name.find("@v") != std::string::npos ||
         fs::exists(folder / "pyvenv.cfg", ignored) || fs::exists(folder / "conda-meta", ignored) ||
         fs::exists(folder / "src/runtime/proc.go", ignored);
}

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// A program may be started from a folder beside its own, so what is outside need not be a library.
bool is_installed(const fs::path& file, const fs::path& working_folder) {
  for (fs::path folder = file.parent_path(); !is_within(working_folder, folder);
       folder = folder.parent_path()) {
    const bool is_of_system = folder == "/usr" || folder == "/opt" || folder == "/nix" || folder == "/snap";
    if (holds_libraries(folder) ||
        (!is_within(folder, working_folder) && (is_of_system || folder.filename() == "bin")))
      return true;
  }
  return working_folder == "/" && is_within(file, "/usr");
}

/// What follows `keyword` on the first line that begins with it, as in "package shop;".
std::string_view declared(std::string_view text, std::string_view keyword) {
  for (const auto line : lines_of(text)) {
    if (line.starts_with(keyword)) return trimmed(line.substr(0, line.find(';')).substr(keyword.size()));
  }
  return {};
}

/// Source may hold a credential under any name, and the program need not have sent it.
void learn_literals(Secrets& secrets, std::string_view line) {
  for (const char quote : {'"', '\'', '`'}) {
    for (std::size_t open = line.find(quote); open != std::string_view::npos;) {
      const std::size_t close = line.find(quote, open + 1);
      const auto literal = line.substr(open + 1, close - open - 1);
      if (close != std::string_view::npos && literal.size() >= 12 && has_digit(literal) &&
          std::ranges::all_of(literal, is_name_character) && looks_generated(literal))
        secrets.learn(literal);
      open = close;
    }
  }
}

void add_source(SourceLocation& location, const std::vector<std::string_view>& lines, Secrets& secrets) {
  constexpr int lines_around = 2;
  constexpr std::size_t longest_line = 200;
  location.first_line = std::max(1, location.line - lines_around);
  for (int number = location.first_line;
       number <= std::min<int>(location.line + lines_around, static_cast<int>(lines.size())); ++number) {
    learn_literals(secrets, lines[number - 1]);
    location.source.push_back(clip(secrets.scrub(lines[number - 1]), longest_line));
  }
}

}  // namespace

const std::string& UserCode::text_of(const fs::path& file) {
  constexpr std::size_t most_bytes = 4 << 20;
  const auto [entry, is_new] = texts_.try_emplace(file);
  std::error_code ignored;
  try {
    if (is_new && fs::is_regular_file(file, ignored))
      entry->second = as_plain_utf8(read_file(file, most_bytes));
  } catch (const BadInput&) {
    entry->second.clear();
  }
  return entry->second;
}

std::vector<fs::path> UserCode::files_named(const std::string& name) {
  constexpr std::size_t most_files = 100'000;
  if (!files_by_name_) {
    files_by_name_.emplace();
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder_, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end && files_by_name_->size() < most_files; entry.increment(error)) {
      if (entry->is_directory(error) && holds_libraries(*entry)) entry.disable_recursion_pending();
      files_by_name_->emplace(entry->path().filename(), *entry);
    }
  }
  std::vector<fs::path> files;
  for (auto [entry, end] = files_by_name_->equal_range(name); entry != end; ++entry)
    files.push_back(entry->second);
  return files;
}

/// With -trimpath, a file's path begins with its module's name, or with "./" if it has no module.
std::optional<fs::path> UserCode::file_in_go_module(const Frame& frame) {
  if (frame.file.starts_with("./")) {
    const auto files = files_named(frame.file.substr(2));
    return files.size() == 1 ? std::optional(files.front()) : std::nullopt;
  }
  for (const fs::path& module : files_named("go.mod")) {
    const auto prefix = std::string(declared(text_of(module), "module ")) + "/";
    if (frame.file.starts_with(prefix)) return module.parent_path() / frame.file.substr(prefix.size());
  }
  return std::nullopt;
}

std::optional<fs::path> UserCode::file_in_java_package(const Frame& frame) {
  const std::string type = frame.function.substr(0, frame.function.rfind('.'));
  const std::string package = type.substr(0, type.find('.') == std::string::npos ? 0 : type.rfind('.'));
  auto files = files_named(fs::path(frame.file).filename());
  std::erase_if(files, [&](const fs::path& file) { return declared(text_of(file), "package ") != package; });
  return files.size() == 1 ? std::optional(files.front()) : std::nullopt;
}

std::optional<fs::path> UserCode::file_of(const Frame& frame) {
  const fs::path file = frame.file;
  if (file.is_relative())
    return file.extension() == ".go" ? file_in_go_module(frame) : file_in_java_package(frame);
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(file, ignored);
  return real.empty() || is_installed(real, folder_) ? std::nullopt : std::optional(real);
}

std::vector<SourceLocation> UserCode::locations_of(const Stack& stack, Secrets& secrets) {
  constexpr std::size_t most_frames = 8;
  std::vector<SourceLocation> locations;
  for (const Frame& frame : stack) {
    const auto file = frame.line > 0 && locations.size() < most_frames ? file_of(frame) : std::nullopt;
    if (!file) continue;
    const auto lines = lines_of(text_of(*file));
    SourceLocation location{file->lexically_relative(folder_), frame.line, clip(frame.function, 200)};
    const auto is_same = [&](const SourceLocation& other) {
      return other.file == location.file && other.line == location.line;
    };
    if (frame.line > std::ssize(lines) || std::ranges::any_of(locations, is_same)) continue;
    secrets.learn_in(text_of(*file));
    add_source(location, lines, secrets);
    locations.push_back(std::move(location));
  }
  return locations;
}

}  // namespace brownout
