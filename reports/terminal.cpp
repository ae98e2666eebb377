#include "reports/terminal.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_message_lines = 12;
constexpr std::size_t most_output_lines = 8;
constexpr std::size_t most_listed_lines = 20;
constexpr std::size_t widest_request_column = 64;
constexpr std::size_t longest_line = 1000;

/// The values are the terminal's own codes.
enum class Colour { plain = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

Colour colour_for(Verdict verdict) {
  if (verdict == Verdict::pass) return Colour::green;
  return verdict == Verdict::inconclusive ? Colour::yellow : Colour::red;
}

std::string padded(std::string text, std::size_t columns) {
  text.append(columns - std::min(columns, columns_of(text)), ' ');
  return text;
}

/// The only way that text reaches the output, so that none is left unescaped.
class Lines {
 public:
  Lines(bool colour, std::size_t indent) : colour_{colour}, indent_{indent} {}

  /// A line of `lead` in `tint`, and then `rest`.
  void add(std::string_view lead, Colour tint = Colour::plain, std::string_view rest = {}) {
    // Escaped as one, because the two parts might make a CI command only together.
    const std::string line = escape_terminal(fmt::format("{}{}", lead, rest));
    if (!line.empty()) text_.append(indent_, ' ');
    if (colour_ && tint != Colour::plain) {
      const std::size_t end = std::min(escape_terminal(lead).size(), line.size());
      text_ +=
          fmt::format("\x1b[{}m{}\x1b[0m{}\n", static_cast<int>(tint), line.substr(0, end), line.substr(end));
    } else {
      text_ += line + '\n';
    }
  }

  /// The same for a text that may have several lines; the later ones are indented.
  void add_message(std::string_view lead, Colour tint, std::string_view message) {
    const std::vector<std::string_view> lines = lines_of(message);
    add(lead, tint, lines.empty() ? "" : clip(lines.front(), longest_line));
    for (std::size_t index = 1; index < std::min(lines.size(), most_message_lines); ++index) {
      add("  ", Colour::plain, clip(lines[index], longest_line));
    }
    add_rest(lines.size(), most_message_lines, "more line");
  }

  /// Owns up to what a list of `size` lost by stopping at `most`.
  void add_rest(std::size_t size, std::size_t most, std::string_view noun) {
    if (size > most) add("  … " + counted(size - most, noun), Colour::dim);
  }

  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::size_t indent_;
  std::string text_;
};

/// What the lines of one list of exchanges have in common.
struct ExchangeColumns {
  bool with_upstream = false;
  std::size_t time = 0;
  std::size_t request = 0;
};

std::string exchange_line(const Exchange& exchange, const ExchangeColumns& columns) {
  const std::string request = escape_controls(request_of(exchange, columns.with_upstream));
  std::string line =
      fmt::format("{:>{}}  {}  {}", moment(exchange.start), columns.time,
                  padded(request, std::min(columns.request, widest_request_column)), answer_of(exchange));
  if (const auto remarks = remarks_on(exchange); !remarks.empty()) {
    line += fmt::format("  {}", fmt::join(remarks, ", "));
  }
  return line;
}

void add_evidence(Lines& lines, const CheckResult& check, const ScenarioResult& scenario) {
  const auto [evidence, hidden] = both_ends(evidence_for(check, scenario));
  if (evidence.empty()) return;
  ExchangeColumns columns{has_several_upstreams(*numbered(scenario.history.runs, check.run))};
  for (const Exchange* exchange : evidence) {
    columns.time = std::max(columns.time, moment(exchange->start).size());
    columns.request =
        std::max(columns.request, columns_of(escape_controls(request_of(*exchange, columns.with_upstream))));
  }
  for (std::size_t index = 0; index < evidence.size(); ++index) {
    if (index == evidence.size() / 2) lines.add_rest(hidden, 0, "more request");
    lines.add("  " + exchange_line(*evidence[index], columns), Colour::dim);
  }
}

void add_output(Lines& lines, const ScenarioResult& scenario) {
  const Call* call = call_to_show(scenario);
  const auto output = call ? lines_of(call->output) : std::vector<std::string_view>{};
  if (output.empty()) return;
  lines.add(output.size() > most_output_lines ? "End of the output" : "Output", Colour::bold,
            call->detail.empty() ? ":" : fmt::format(" ({}):", clip(call->detail, 100)));
  for (const std::string_view line : std::span{output}.last(std::min(output.size(), most_output_lines))) {
    std::string shown = clip(line, 300);
    std::ranges::replace(shown, '\t', ' ');
    lines.add("  | ", Colour::dim, shown);
  }
}

void add_explanation(Lines& lines, const ScenarioResult& scenario) {
  for (const std::string& reason : first_of(scenario.reasons, most_listed_lines)) {
    lines.add_message("", Colour::plain, reason);
  }
  lines.add_rest(scenario.reasons.size(), most_listed_lines, "more reason");
  const std::vector<const CheckResult*> problems = problems_in(scenario);
  const CheckResult* above = nullptr;
  for (const CheckResult* check : first_of(problems, most_listed_lines)) {
    const bool failed = check->status == Status::fail;
    lines.add_message(fmt::format("{}{}: ", clip(check->id, 60), failed ? "" : " (inconclusive)"),
                      failed ? Colour::red : Colour::yellow, check->message);
    const bool just_shown =
        above != nullptr && above->run == check->run && above->exchanges == check->exchanges;
    if (!just_shown) add_evidence(lines, *check, scenario);
    above = check;
    if (!check->fix.empty()) lines.add_message("Fix: ", Colour::bold, check->fix);
  }
  lines.add_rest(problems.size(), most_listed_lines, "more check");
  add_output(lines, scenario);
  for (const std::string& warning : first_of(scenario.warnings, most_listed_lines)) {
    lines.add_message("Warning: ", Colour::yellow, warning);
  }
  lines.add_rest(scenario.warnings.size(), most_listed_lines, "more warning");
  if (!scenario.clock_note.empty()) lines.add_message("Clock: ", Colour::dim, scenario.clock_note);
  if (scenario.verdict != Verdict::pass && !scenario.reproduce.empty()) {
    lines.add("Again: ", Colour::bold, clip(scenario.reproduce, 8000));
  }
}

void add_policy(Lines& lines, const ObservedPolicy& policy, const Results& results) {
  lines.add(policy_title(policy, results), Colour::bold);
  for (const Fact& fact : policy_facts(policy))
    lines.add(fmt::format("  {:<13}", fact.label), Colour::dim, fact.value);
  lines.add("");
  if (policy.expect_block.empty()) return;
  lines.add("To hold the client to it, put this in a scenario", Colour::bold);
  for (const std::string_view line : lines_of(policy.expect_block)) lines.add(fmt::format("  {}", line));
  lines.add("");
}

void add_exploration(Lines& lines, const Exploration& exploration) {
  lines.add(coverage_of(exploration));
  lines.add(
      exploration.findings.empty() ? "No findings." : counted(exploration.findings.size(), "finding") + ":",
      Colour::bold);
  for (int number = 0; const Finding& finding : first_of(exploration.findings, most_listed_lines)) {
    lines.add(fmt::format("{:>3}. ", ++number), Colour::red, clip(finding.sentence, longest_line));
    if (const std::string faults = faults_of(finding); !faults.empty())
      lines.add("     Faults: ", Colour::dim, faults);
    lines.add("     Fails:  ", Colour::dim,
              fmt::format("{} (in {})", fmt::join(finding.checks, ", "), counted(finding.runs, "run")));
    if (!finding.file.empty()) lines.add("     File:   ", Colour::dim, finding.file);
  }
  lines.add_rest(exploration.findings.size(), most_listed_lines, "more finding");
  lines.add("");
}

void add_changes(Lines& lines, const Results& results) {
  const std::vector<const Change*> changes = changes_in_order(results);
  lines.add(changes.empty() ? "No change against the baseline." : "Against the baseline", Colour::bold);
  for (const Change* change : first_of(changes, most_listed_lines)) {
    const Colour tint = gates(change->kind)                 ? Colour::red
                        : change->kind == ChangeKind::fixed ? Colour::green
                                                            : Colour::dim;
    lines.add(fmt::format("  {:<11}", name_of(change->kind)), tint,
              fmt::format("{}: {}", clip(change->scenario, 200), clip(change->text, longest_line)));
  }
  lines.add_rest(changes.size(), most_listed_lines, "more change");
  lines.add("");
}

std::string score_line(const Score& score) {
  std::string line;
  for (std::size_t index = 0; index < dimension_names.size(); ++index) {
    line += fmt::format("{} {}   ", dimension_names.at(index), points(score.dimensions.at(index)));
  }
  return line + "overall " + points(score.overall);
}

}  // namespace

std::string render_scenario(const ScenarioResult& scenario, const TerminalStyle& style) {
  constexpr std::array<std::string_view, 4> labels{"PASS  ", "INCONCLUSIVE  ", "FAIL  ", "ERROR "};
  const std::string_view label = name_in(labels, scenario.verdict);
  constexpr std::size_t indent = labels.front().size();
  // A long label takes its room from the name's padding.
  const std::size_t name_width = std::max(style.name_width + indent, label.size()) - label.size();
  Lines verdict{style.colour, 0};
  verdict.add(label, colour_for(scenario.verdict),
              fmt::format("{}  {:>3}  {:>11}  {:>7} in {}",
                          padded(escape_controls(clip(scenario.name, 200)), name_width),
                          points(scenario.score.overall),
                          counted(requests_in(scenario), "request") + (requests_in(scenario) == 1 ? " " : ""),
                          rounded_time(time_in(scenario)), rounded_time(scenario.wall)));
  Lines explanation{style.colour, indent};
  add_explanation(explanation, scenario);
  return verdict.text() + explanation.text();
}

std::string render_explanation(const ScenarioResult& scenario) {
  Lines lines{false, 0};
  add_explanation(lines, scenario);
  return lines.text();
}

std::string render_exchange(const Exchange& exchange) { return escape_terminal(exchange_line(exchange, {})); }

std::string render_summary(const Results& results, const std::string& report_path,
                           const TerminalStyle& style) {
  Lines lines{style.colour, 0};
  lines.add("");
  for (const auto& policy : policy_cards(results)) add_policy(lines, policy, results);
  for (const auto& note : coverage_notes(results)) lines.add(note);
  if (results.coverage) lines.add("");
  if (results.exploration) add_exploration(lines, *results.exploration);
  if (results.changes) add_changes(lines, results);
  lines.add(score_line(results.score));
  std::string reasons = fmt::format(" {}", fmt::join(gate_reasons(results), "; "));
  if (!reasons.ends_with('.')) reasons += '.';
  lines.add(fmt::format("{}:", gate_heading(results)),
            results.gate.passed && !results.interrupted ? Colour::green : Colour::red,
            report_path.empty() ? reasons : reasons + " Report: " + report_path);
  return lines.text();
}

}  // namespace brownout
