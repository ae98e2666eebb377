#include "reports/junit.hpp"

#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escaping.hpp"
#include "reports/overview.hpp"
#include "reports/terminal.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

std::string xml_attribute(std::string_view text) { return escape_markup(escape_controls(clip(text, 1000))); }

/// GitLab drops a test whose name it has seen.
class UniqueNames {
 public:
  std::string take(const std::string& name) {
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = fmt::format("{} ({})", name, ++repeats_[name] + 1);
    return unique;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

/// Jenkins reads the message, and GitLab the text.
std::string junit_problem(std::string_view element, std::string_view type, std::string_view message,
                          std::string_view text) {
  return fmt::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n", element, type,
                     xml_attribute(message), escape_markup(clip(text, 16'000)));
}

std::string junit_case(const ScenarioResult& scenario, UniqueNames& names) {
  const std::string file = xml_attribute(scenario.file);
  const std::string opening =
      fmt::format(R"(    <testcase classname="{}" name="{}"{} time="{:.3f}")",
                  file.empty() ? "brownout" : file, names.take(xml_attribute(scenario.name)),
                  file.empty() ? "" : " file=\"" + file + "\"", to_seconds(scenario.wall));
  const std::string explanation = render_explanation(scenario);
  if (scenario.verdict == Verdict::pass && explanation.empty()) return opening + "/>\n";
  // An inconclusive scenario breaks the gate, so it must not look skipped.
  const std::string inside =
      scenario.verdict == Verdict::pass
          ? fmt::format("      <system-out>{}</system-out>\n", escape_markup(explanation))
          : junit_problem(scenario.verdict == Verdict::fail ? "failure" : "error", name_of(scenario.verdict),
                          headline_of(scenario), explanation);
  return fmt::format("{}>\n{}    </testcase>\n", opening, inside);
}

}  // namespace

std::string render_junit(const Results& results) {
  UniqueNames names;
  std::string cases;
  for (const ScenarioResult& scenario : results.scenarios) cases += junit_case(scenario, names);

  // A gate can fail with every scenario green, and the job should not then show only passes.
  const bool only_gate = !results.gate.passed && count_of(results, Verdict::pass) == results.scenarios.size();
  if (only_gate) {
    const std::vector<std::string> reasons = gate_reasons(results);
    cases += fmt::format(
        "    <testcase classname=\"brownout\" name=\"{}\" time=\"0\">\n{}    </testcase>\n",
        names.take("gate"),
        junit_problem("failure", "gate", reasons.front(), fmt::to_string(fmt::join(reasons, "\n"))));
  }
  const std::size_t extra = only_gate ? 1 : 0;
  const std::string totals = fmt::format(
      R"(name="brownout" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
      results.scenarios.size() + extra, count_of(results, Verdict::fail) + extra,
      count_of(results, Verdict::error) + count_of(results, Verdict::inconclusive), to_seconds(results.wall));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"0\">\n"
      "{1}  </testsuite>\n</testsuites>\n",
      totals, cases);
}

}  // namespace brownout
