#include "reports/html/run_view.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/html/plots.hpp"
#include "reports/html/timeline.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

constexpr std::size_t most_effects_listed = 30;
constexpr std::size_t most_marks_listed = 200;
constexpr std::size_t most_outputs_shown = 3;

int first_faulted(const Run& run) {
  const auto found =
      std::ranges::find_if(run.exchanges, [](const Exchange& exchange) { return !exchange.fault.empty(); });
  return found == run.exchanges.end() ? 1 : found->id;
}

std::string block_of(std::string_view text, std::size_t bytes) {
  return clip_middle(text.substr(0, text.find_last_not_of("\r\n") + 1), bytes);
}

View exchange_view(const Exchange& exchange, const Excerpt& excerpt, std::size_t text_bytes) {
  View view = exchange_line_view(exchange, &excerpt);
  view.set("evidence", excerpt.evidence.contains(exchange.id));
  const auto add_fact = [&](bool known, std::string_view label, const std::string& value) {
    if (known) view.add("facts", {{"label", label}, {"value", escape_controls(clip(value, 120))}});
  };
  add_fact(true, "route", exchange.route.empty() ? "none" : exchange.route);
  add_fact(exchange.call != 0, "call", std::to_string(exchange.call));
  add_fact(true, "chain", std::to_string(exchange.chain));
  add_fact(true, "connection", fmt::format("{}{}", exchange.connection, exchange.reused ? ", reused" : ""));
  add_fact(true, "lasted", format_duration(exchange.end - exchange.start));
  add_fact(!exchange.fault.empty(), "fault", exchange.fault);
  add_fact(exchange.body_bytes > 0, "body", counted(exchange.body_bytes, "byte"));
  add_fact(!exchange.key.empty(), "idempotency key", exchange.key);
  add_fact(!exchange.ref.empty(), "ref", exchange.ref);
  add_fact(exchange.tokens > 0, "tokens", std::to_string(exchange.tokens));
  if (exchange.transcript) {
    view.add("transcript", {{"sent", block_of(exchange.transcript->request, text_bytes)},
                            {"received", block_of(exchange.transcript->reply, text_bytes)}});
  }
  return view;
}

View effect_view(const Effect& effect, std::optional<EffectProblem> problem, const Excerpt& excerpt) {
  const bool undone = effect.undone_by != 0;
  View view{{"id", escape_controls(clip(effect.id, 60))},
            {"route", escape_controls(clip(effect.route, 100))},
            {"time", moment(effect.commit)},
            {"state", problem  ? name_of(*problem)
                      : undone ? "undone"
                               : "live"},
            {"tone", problem  ? "fail"
                     : undone ? "skip"
                              : "pass"}};
  view.add("write", {{"number", effect.exchange}, {"anchor", excerpt.anchor_of(effect.exchange)}});
  if (undone)
    view.add("undo", {{"number", effect.undone_by}, {"anchor", excerpt.anchor_of(effect.undone_by)}});
  return view;
}

View ledger_view(const ScenarioResult& scenario, const Excerpt& excerpt) {
  const std::vector<Effect>& effects = excerpt.run->effects;
  std::map<int, std::optional<EffectProblem>> rows;
  std::map<EffectProblem, std::set<int>> marked;
  for (const LedgerMark& mark : scenario.marks) {
    if (mark.run != excerpt.number || !numbered(effects, mark.effect)) continue;
    marked[mark.problem].insert(mark.effect);
    if (rows.size() < most_marks_listed) rows.emplace(mark.effect, mark.problem);
  }
  for (int number = 1; numbered(effects, number) && rows.size() < most_effects_listed; ++number)
    rows.try_emplace(number);

  const auto live = static_cast<std::size_t>(std::ranges::count(effects, 0, &Effect::undone_by));
  View view{{"totals", fmt::format("{} committed, {} undone, {} live", fmt::group_digits(effects.size()),
                                   fmt::group_digits(effects.size() - live), fmt::group_digits(live))}};
  for (const auto& [problem, numbers] : marked)
    view.add("marked",
             {{"count", fmt::to_string(fmt::group_digits(numbers.size()))}, {"problem", name_of(problem)}});
  for (const auto& [number, problem] : rows)
    view.add("effects", effect_view(effects[number - 1], problem, excerpt));
  if (rows.size() < effects.size())
    view.set("left_out", counted(effects.size() - rows.size(), "more effect"));
  return view;
}

std::string deliveries_of(const Call& call) {
  std::string lines;
  for (const CallRequest& request : first_of(call.requests, most_effects_listed)) {
    lines += fmt::format("{}  {}  {}{}{}\n", moment(request.start),
                         request.name.empty() ? "call" : clip(request.name, 60),
                         request.status == 0 ? "no reply" : std::to_string(request.status),
                         request.fault.empty() ? "" : "  " + clip(request.fault, 24),
                         request.was_dropped ? "  dropped at first" : "");
  }
  return lines;
}

std::string chatter_of(const Run& run) {
  std::map<std::string, int> counts;
  for (const Beat& beat : run.chatter) counts[escape_controls(clip(beat.request, 60))] += beat.count;
  std::vector<std::string> named;
  for (const auto& [request, count] : counts) {
    if (count > 0 && named.size() < most_effects_listed)
      named.push_back(fmt::format("{} ({})", request, fmt::group_digits(count)));
  }
  return fmt::to_string(fmt::join(named, ", "));
}

View output_view(const Call& call, std::size_t bytes) {
  constexpr std::size_t most_starts = 12;
  View view{{"outcome", name_of(call.outcome)},
            {"detail", escape_controls(clip(call.detail, 100))},
            {"output", call.output_by_start.empty() ? block_of(call.output, bytes) : ""},
            {"deliveries", block_of(deliveries_of(call), bytes)},
            {"log", block_of(fmt::to_string(fmt::join(call.log, "\n")), bytes)}};
  for (int number = 0; const std::string& output : first_of(call.output_by_start, most_starts))
    view.add("starts", {{"number", ++number}, {"text", block_of(output, bytes / 2)}});
  return view;
}

/// Calls that a check names, then those that did not succeed, or else the first.
void add_outputs(View& view, const ScenarioResult& scenario, const Excerpt& excerpt, std::size_t text_bytes) {
  const std::vector<Call>& calls = excerpt.run->calls;
  const auto spoke = [](const Call& call) {
    return !call.output.empty() || !call.log.empty() || !call.requests.empty();
  };
  std::set<const Call*> chosen;
  const auto consider = [&](const Call* call) {
    if (call != nullptr && spoke(*call) && chosen.size() < most_outputs_shown) chosen.insert(call);
  };
  for (const CheckResult* check : troubled_checks(scenario)) {
    if (check->run == excerpt.number) consider(numbered(calls, check->call));
  }
  for (const Call& call : calls) consider(call.outcome == Outcome::success ? nullptr : &call);
  for (const Call& call : calls) consider(chosen.empty() ? &call : nullptr);

  const Call* telling = call_to_show(scenario);
  for (const Call* call : chosen) {
    View output = output_view(*call, 4 * text_bytes);
    output.set("call", calls.size() > 1 ? fmt::format("call {}", call - calls.data() + 1) : "the subject");
    output.set("open", call == telling);
    view.add("outputs", std::move(output));
  }
  if (const std::size_t all = std::ranges::count_if(calls, spoke); all > chosen.size()) {
    view.set("outputs_left_out", counted(all - chosen.size(), "more call"));
  }
}

/// So that the ledger can link to each.
void add_marked_writes(Excerpt& excerpt, const ScenarioResult& scenario, std::set<int>& named) {
  for (std::size_t added = 0; const LedgerMark& mark : scenario.marks) {
    const Effect* effect = mark.run == excerpt.number ? numbered(excerpt.run->effects, mark.effect) : nullptr;
    if (!effect || !numbered(excerpt.run->exchanges, effect->exchange) || ++added > most_marks_listed)
      continue;
    excerpt.exchanges.insert(effect->exchange);
    named.insert(effect->exchange);
  }
}

}  // namespace

Excerpt excerpt_of(const ScenarioResult& scenario, int number, std::size_t most,
                   std::string_view scenario_anchor) {
  const Run& run = scenario.history.runs.at(number - 1);
  Excerpt excerpt{&run, number, fmt::format("{}-r{}", scenario_anchor, number)};
  excerpt.several_upstreams = has_several_upstreams(run);
  std::set<int> named;
  for (const CheckResult* check : troubled_checks(scenario)) {
    if (check->run != number) continue;
    named.insert(check->exchanges.begin(), check->exchanges.end());
    for (const Exchange* exchange : both_ends(evidence_for(*check, scenario)).kept) {
      if (excerpt.exchanges.size() < most) excerpt.exchanges.insert(exchange->id);
    }
  }
  for (const CheckResult& check : scenario.checks) {
    for (const RouteFailure& failure : check.failures) {
      if (failure.run != number || evidence_for(failure, scenario).empty() ||
          excerpt.exchanges.size() >= most)
        continue;
      named.insert(failure.exchanges.begin(), failure.exchanges.end());
      excerpt.exchanges.insert(evidence_for(failure, scenario).front()->id);
    }
  }
  // What led up to the first piece of evidence, or else the first fault, and what followed it.
  const int total = static_cast<int>(run.exchanges.size());
  const int room = static_cast<int>(most);
  const int first = excerpt.exchanges.empty() ? first_faulted(run) : *excerpt.exchanges.begin();
  for (int id = std::max(1, std::min(first - room / 4, total - room + 1));
       id <= total && excerpt.exchanges.size() < most; ++id) {
    excerpt.exchanges.insert(id);
  }
  add_marked_writes(excerpt, scenario, named);
  std::ranges::set_intersection(named, excerpt.exchanges,
                                std::inserter(excerpt.evidence, excerpt.evidence.end()));
  return excerpt;
}

View exchange_line_view(const Exchange& exchange, const Excerpt* excerpt) {
  return {
      {"number", exchange.id},
      {"anchor", excerpt ? excerpt->anchor_of(exchange.id) : ""},
      {"time", moment(exchange.start)},
      {"request", escape_controls(request_of(exchange, excerpt != nullptr && excerpt->several_upstreams))},
      {"answer", escape_controls(answer_of(exchange))},
      {"tone", tone_of(exchange)},
      {"remarks", fmt::to_string(fmt::join(remarks_on(exchange), ", "))}};
}

View run_view(const ScenarioResult& scenario, const Excerpt& excerpt, std::size_t text_bytes) {
  const Run& run = *excerpt.run;
  View view{{"number", excerpt.number},
            {"anchor", excerpt.anchor},
            {"cut_short", run.cut_short},
            {"chatter", chatter_of(run)},
            {"totals", fmt::format("{}, {}, {}", counted(run.calls.size(), "call"),
                                   counted(run.exchanges.size(), "request"), rounded_time(run.duration))}};
  if (!run.exchanges.empty() || !run.windows.empty()) view.add("timeline", timeline_view(excerpt));
  for (const int id : excerpt.exchanges)
    view.add("exchanges", exchange_view(excerpt.exchange(id), excerpt, text_bytes));
  view.set("has_exchanges", !excerpt.exchanges.empty());
  if (excerpt.exchanges.size() < run.exchanges.size()) {
    view.set("left_out",
             fmt::format("{} of {}", excerpt.exchanges.size(), counted(run.exchanges.size(), "request")));
  }
  if (run.calls.size() >= 10) view.add("over_time", calls_over_time(run));
  if (run.exchanges.size() > 40) view.add("over_time", requests_over_time(run));
  if (!run.effects.empty()) view.add("ledger", ledger_view(scenario, excerpt));
  add_outputs(view, scenario, excerpt, text_bytes);
  return view;
}

}  // namespace brownout::html
