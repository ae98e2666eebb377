#include "reports/terminal/explanation.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/model/describe.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_output_lines = 8;
constexpr std::size_t widest_request_column = 64;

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

void add_reasons(Lines& lines, const ScenarioResult& scenario) {
  for (const std::string& reason : first_of(scenario.reasons, most_listed_lines))
    lines.add_message("", Colour::plain, reason);
  lines.add_rest(scenario.reasons.size(), most_listed_lines, "more reason");
}

void add_checks(Lines& lines, const std::vector<const CheckResult*>& checks, const ScenarioResult& scenario) {
  const CheckResult* above = nullptr;
  for (const CheckResult* check : first_of(checks, most_listed_lines)) {
    const bool failed = check->status == Status::fail;
    lines.add_message(fmt::format("{}{}: ", clip(check->id, 60), failed ? "" : " (inconclusive)"),
                      failed ? Colour::red : Colour::yellow, check->message);
    const bool just_shown =
        above != nullptr && above->run == check->run && above->exchanges == check->exchanges;
    if (!just_shown) add_evidence(lines, evidence_for(*check, scenario), check->run, scenario);
    above = check;
    for (const RouteFailure& failure : first_of(check->failures, most_listed_lines)) {
      if (failure.message != check->message) lines.add_message("Also: ", Colour::red, failure.message);
    }
    if (!check->fix.empty() && !check->is_consequence()) lines.add_message("Fix: ", Colour::bold, check->fix);
  }
  lines.add_rest(checks.size(), most_listed_lines, "more check");
}

void add_notes(Lines& lines, const ScenarioResult& scenario, ToldNotes& told) {
  for (const std::string& warning : first_of(scenario.warnings, most_listed_lines)) {
    if (told.insert(warning).second) lines.add_message("Warning: ", Colour::yellow, warning);
  }
  lines.add_rest(scenario.warnings.size(), most_listed_lines, "more warning");
  if (!scenario.clock_note.empty() && told.insert(scenario.clock_note).second)
    lines.add_message("Clock: ", Colour::dim, scenario.clock_note);
}

}  // namespace

void add_evidence(Lines& lines, std::vector<const Exchange*> all, int run, const ScenarioResult& scenario) {
  const auto [evidence, hidden] = both_ends(std::move(all));
  if (evidence.empty()) return;
  ExchangeColumns columns{has_several_upstreams(*numbered(scenario.history.runs, run))};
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

void add_output(Lines& lines, const Call* call) {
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

void add_again(Lines& lines, const ScenarioResult& scenario) {
  if (scenario.verdict != Verdict::pass && !scenario.reproduce.empty())
    lines.add("Again: ", Colour::bold, command_of(scenario));
}

void add_doubts(Lines& lines, const ScenarioResult& scenario, ToldNotes& told) {
  if (scenario.verdict == Verdict::error) return add_notes(lines, scenario, told);
  add_reasons(lines, scenario);
  auto checks = troubled_checks(scenario);
  std::erase_if(checks, [](const CheckResult* check) { return check->status == Status::fail; });
  add_checks(lines, checks, scenario);
  if (scenario.verdict != Verdict::fail) add_output(lines, call_to_show(scenario));
  add_notes(lines, scenario, told);
  if (scenario.verdict != Verdict::fail) add_again(lines, scenario);
}

std::string render_explanation(const ScenarioResult& scenario) {
  Lines lines{false, 0};
  ToldNotes told;
  add_reasons(lines, scenario);
  add_checks(lines, troubled_checks(scenario), scenario);
  add_output(lines, call_to_show(scenario));
  add_notes(lines, scenario, told);
  add_again(lines, scenario);
  return lines.text();
}

std::string render_exchange(const Exchange& exchange) { return escape_terminal(exchange_line(exchange, {})); }

}  // namespace brownout
