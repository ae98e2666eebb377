#include "harness/cli/outputs.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <span>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "harness/gate/load_results.hpp"
#include "harness/scenario/accepted_list.hpp"
#include "mocks/net/tls.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

struct OutputFile {
  fs::path path;
  std::string_view option;
  bool (*is_own)(const fs::path&);
};

std::string head_of(const fs::path& file) {
  std::string head(4096, '\0');
  head.resize(std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head;
}

// What every release has put near the top of each report.
constexpr std::string_view page_mark = " · brownout</title>";
constexpr std::string_view junit_mark = R"(<testsuites name="brownout")";
constexpr std::string_view sarif_mark = R"({"driver":{"name":"brownout")";

template <const std::string_view& Mark>
bool has_mark(const fs::path& file) {
  return head_of(file).find(Mark) != std::string::npos;
}

bool is_summary(const fs::path& file) {
  const std::string head = head_of(file);
  return head.starts_with("## ✅ brownout: ") || head.starts_with("## ❌ brownout: ");
}

/// Also one that is damaged, which recording it again is meant to mend.
bool is_results(const fs::path& file) {
  std::string head = head_of(file);
  std::erase_if(head, [](unsigned char c) { return std::isspace(c) != 0; });
  if (head.find(R"({"format":1,"seed":)") != std::string::npos) return true;
  try {
    load_results(file.string());
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

/// One whose entries were all taken out has only its comments left.
bool is_list_or_comments(const fs::path& file) {
  try {
    return is_accepted_list(file) ||
           (iequals(file.extension().string(), ".toml") && load_accepted(file).entries.empty());
  } catch (const BadInput&) {
    return false;
  }
}

void refuse_to_replace(const OutputFile& output, const fs::path& other, std::string_view what) {
  if (is_same_file(output.path, other))
    throw BadInput(
        fmt::format("{} would replace {}, which is {}", output.option, output.path.string(), what));
}

void require_own(const OutputFile& output) {
  std::error_code ignored;
  if (!fs::is_regular_file(output.path, ignored) || fs::is_empty(output.path, ignored) ||
      output.is_own(output.path))
    return;
  throw BadInput(fmt::format(
      "{} would replace {}, which brownout did not write as such. Choose another place, or remove that file",
      output.option, output.path.string()));
}

}  // namespace

void check_outputs(const Arguments& arguments, const std::vector<std::string>& results_read) {
  const fs::path out = arguments.out;
  std::error_code ignored;
  if (fs::exists(out, ignored) && !fs::is_directory(out, ignored))
    throw BadInput(fmt::format("--out {} is not a folder", arguments.out));
  std::vector<OutputFile> outputs{{out / "results.json", "--out", is_results},
                                  {out / "index.html", "--out", has_mark<page_mark>},
                                  {out / "junit.xml", "--out", has_mark<junit_mark>},
                                  {out / "summary.md", "--out", is_summary},
                                  {out / "results.sarif", "--out", has_mark<sarif_mark>}};
  // Rendering one result again in its own place loses nothing.
  if (results_read.size() > 1) {
    for (const auto& file : results_read)
      refuse_to_replace(outputs.front(), file, "one of the results to merge");
  }
  for (const OutputFile& report : outputs) {
    refuse_to_replace(report, arguments.baseline, "the baseline. Keep that outside the report's folder");
    refuse_to_replace(report, arguments.accepted, "the accepted list");
  }
  if (!arguments.save_baseline.empty()) {
    outputs.push_back({arguments.save_baseline, "--save-baseline", is_results});
    for (const auto& file : results_read) refuse_to_replace(outputs.back(), file, "an input");
    refuse_to_replace(outputs.back(), arguments.accepted, "the accepted list");
  }
  if (!arguments.save_accepted.empty())
    outputs.push_back({arguments.save_accepted, "--save-accepted", is_list_or_comments});
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const OutputFile& other : std::span(outputs.begin(), output))
      refuse_to_replace(*output, other.path, "another output");
    require_own(*output);
    // An empty file is a scenario too.
    if (!results_read.empty()) continue;
    for (const auto& path : arguments.paths) refuse_to_replace(*output, path, "an input");
    refuse_to_replace(*output, arguments.audit.scenario, "an input");
  }
  for (const OutputFile& output : outputs) require_writable(output.path);
}

void check_authority_file(const fs::path& file) {
  require_own({file, "--out", [](const fs::path& path) { return is_own_authority(head_of(path)); }});
  require_writable(file);
}

void require_writable_folder(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder, ignored)) require_writable(folder / "finding.toml");
}

}  // namespace brownout
