#include "reports/junit.hpp"

#include <algorithm>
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
                     xml_attribute(message), escape_markup(clip_lines(text, 16'000)));
}

/// A person has accepted each of its failures, so it should not turn a test report red.
bool is_wholly_accepted(const ScenarioResult& scenario) {
  const auto is_excused = [](const CheckResult& check) {
    return check.status != Status::fail || check.is_accepted();
  };
  return scenario.verdict == Verdict::fail &&
         std::ranges::any_of(scenario.checks, &CheckResult::is_accepted) &&
         std::ranges::all_of(scenario.checks, is_excused);
}

std::string junit_text(std::string_view indent, std::string_view element, std::string_view text) {
  return text.empty() ? "" : fmt::format("{0}<{1}>{2}</{1}>\n", indent, element, escape_markup(text));
}

/// Jenkins refuses a `file` attribute, so the file is the class's name.
std::string junit_case(const ScenarioResult& scenario, UniqueNames& names) {
  const std::string opening =
      fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                  scenario.file.empty() ? "brownout" : xml_attribute(scenario.file),
                  names.take(xml_attribute(scenario.name)), to_seconds(scenario.wall));
  const std::string explanation = render_explanation(scenario);
  if (scenario.verdict == Verdict::pass && explanation.empty()) return opening + "/>\n";
  // An inconclusive scenario breaks the gate, so it must not look skipped.
  const std::string inside =
      scenario.verdict == Verdict::pass ? junit_text("      ", "system-out", explanation)
      : is_wholly_accepted(scenario)
          ? junit_problem("skipped", "accepted", "accepted: " + headline_of(scenario), explanation)
          : junit_problem(scenario.verdict == Verdict::fail ? "failure" : "error", name_of(scenario.verdict),
                          headline_of(scenario), explanation);
  return fmt::format("{}>\n{}    </testcase>\n", opening, inside);
}

}  // namespace

std::string render_junit(const Results& results) {
  UniqueNames names;
  std::string inside;
  for (const ScenarioResult& scenario : results.scenarios) inside += junit_case(scenario, names);

  // The scenarios' own cases do not show a score that is too low, or a scenario that is gone.
  const bool has_gate_case =
      !results.gate.passed &&
      (results.gate.has_other_reasons || count_of(results, Verdict::pass) == results.scenarios.size());
  const std::vector<std::string> reasons = gate_reasons(results);
  const std::string why = fmt::to_string(fmt::join(reasons, "\n"));
  if (has_gate_case) {
    inside += fmt::format("    <testcase classname=\"brownout\" name=\"{}\" time=\"0\">\n{}    </testcase>\n",
                          names.take("gate"),
                          junit_problem("failure", "gate", fmt::to_string(fmt::join(reasons, "; ")), why));
  }
  const bool is_plain_pass = results.gate.passed && !results.gate.partial && results.gate.let_through.empty();
  inside += junit_text("    ", "system-out", fmt::to_string(fmt::join(gate_warnings(results), "\n")));
  if (!is_plain_pass)
    inside += junit_text("    ", "system-err", fmt::format("{}: {}", gate_heading(results), why));

  const std::size_t extra = has_gate_case ? 1 : 0;
  const auto accepted =
      static_cast<std::size_t>(std::ranges::count_if(results.scenarios, is_wholly_accepted));
  const std::string totals = fmt::format(
      R"(name="brownout" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
      results.scenarios.size() + extra, count_of(results, Verdict::fail) - accepted + extra,
      count_of(results, Verdict::error) + count_of(results, Verdict::inconclusive), to_seconds(results.wall));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n"
      "{2}  </testsuite>\n</testsuites>\n",
      totals, accepted, inside);
}

}  // namespace brownout
