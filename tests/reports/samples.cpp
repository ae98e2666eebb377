#include "tests/reports/samples.hpp"

#include "core/model/json/fields.hpp"
#include "core/model/json/migration.hpp"
#include "reports/problems.hpp"

namespace brownout::samples {
namespace {

using namespace std::chrono_literals;

Exchange& add_exchange(Run& run, const std::string& route, const std::string& method, const std::string& path,
                       Duration start, int status) {
  const int id = static_cast<int>(run.exchanges.size()) + 1;
  run.duration = start + 17ms;
  return run.exchanges.emplace_back(Exchange{.id = id,
                                             .call = 1,
                                             .chain = 1,
                                             .request = 1,
                                             .connection = 1,
                                             .status = status,
                                             .upstream = route.substr(0, route.find('.')),
                                             .route = route,
                                             .method = method,
                                             .path = path,
                                             .fault = status >= 400 ? "status" : "",
                                             .start = start,
                                             .end = start + 100us,
                                             .ending = Ending::replied,
                                             .symptom = status >= 400 ? Symptom::error_status : Symptom::none,
                                             .failed = status >= 400});
}

ScenarioResult scenario_of(const std::string& name, const std::string& stem, Run run, Outcome outcome) {
  if (run.calls.empty()) run.calls.push_back({.outcome = outcome, .detail = "exit 0", .end = run.duration});
  const std::string file = "scenarios/" + stem + ".toml";
  return {.name = name,
          .file = file,
          .score = {100, {100, std::nullopt, 100}},
          .clock = "warp",
          .wall = 100ms,
          .reproduce = "brownout run " + file + " --seed 0",
          .checks = {{.id = "outcome",
                      .status = Status::pass,
                      .title = "Calls end as expected",
                      .message = "as expected"}},
          .history = {.runs = {std::move(run)}, .allowance = 100ms}};
}

template <class T>
void overwrite_strings(T& value, const std::string& text) {
  if constexpr (std::same_as<T, std::string>) {
    value = text;
  } else if constexpr (json_fields::Nullable<T>) {
    if (value) overwrite_strings(*value, text);
  } else if constexpr (json_fields::Described<T>) {
    json_fields::fields(value,
                        [&](auto /*key*/, auto& member, auto... /*as*/) { overwrite_strings(member, text); });
  } else if constexpr (requires { value.begin(); }) {
    for (auto& element : value) overwrite_strings(element, text);
  }
}

}  // namespace

ScenarioResult recovered() {
  Run run;
  add_exchange(run, "api.item", "GET", "/item", 0ms, 503);
  add_exchange(run, "api.item", "GET", "/item", 1000ms, 503);
  add_exchange(run, "api.item", "GET", "/item", 3000ms, 200);
  ScenarioResult scenario = scenario_of("two 503s, then fine", "blip", run, Outcome::success);
  scenario.gaps = {{1, 2, 1, 1000ms, 1000ms, 1100ms}, {1, 3, 2, 2000ms, 2000ms, 2200ms}};
  return scenario;
}

ScenarioResult too_eager() {
  Run run;
  Exchange& limited = add_exchange(run, "api.item", "GET", "/item", 41200us, 429);
  limited.retry_at = limited.end + 2s;
  limited.transcript =
      std::make_shared<Transcript>(Transcript{"GET /item HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n",
                                              "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 2\r\n\r\n"});
  add_exchange(run, "api.item", "GET", "/item", 243ms, 200);
  ScenarioResult scenario = scenario_of("rate limit with Retry-After", "rate_limit", run, Outcome::success);
  scenario.verdict = Verdict::fail;
  scenario.score = {75, {100, std::nullopt, 50}};
  scenario.gaps = {{.run = 1, .exchange = 2, .retry = 1, .length = 201700us, .hinted = true}};
  scenario.checks.push_back({.id = "retry_after",
                             .dimension = Dimension::timing,
                             .status = Status::fail,
                             .title = "Retries wait for Retry-After",
                             .message = "retried after 0.2 s; the reply asked for 2 s",
                             .why = "An early retry is refused again.",
                             .fix = "wait at least as long as Retry-After says, or give up.",
                             .run = 1,
                             .call = 1,
                             .exchanges = {1, 2},
                             .traits = CheckTraits{.waits = JudgedWaits::hinted}});
  return scenario;
}

ScenarioResult orphaned_booking() {
  Run run;
  add_exchange(run, "flights.book", "POST", "/bookings", 30ms, 201).effect = 1;
  Exchange& lost = add_exchange(run, "cars.book", "POST", "/rentals", 32ms, 0);
  lost.chain = lost.effect = 2;
  lost.fault = "hang";
  lost.symptom = Symptom::hang;
  lost.failed = true;
  lost.end = lost.start + 2min;
  lost.ending = Ending::client_left;
  Exchange& undo = add_exchange(run, "flights.cancel", "DELETE", "/bookings/f1", 120035ms, 204);
  undo.chain = 3;
  undo.undoes = 1;
  run.effects = {{"f1", "flights.book", 1, 30ms, 3}, {"c1", "cars.book", 2, 32ms, 0}};
  run.calls = {{.detail = "exit 1",
                .end = run.duration,
                .output = "booking\nno car: timed out\n",
                .log = {R"({"event":"undo","step":"flight","waits":[0.5,null]})"}}};
  ScenarioResult scenario = scenario_of("the car's reply is lost", "lost_car", run, Outcome::failure);
  scenario.verdict = Verdict::fail;
  scenario.description = "A trip is booked whole or not at all.";
  scenario.tags = {"saga"};
  scenario.score = {49, {100, 0, std::nullopt}};
  scenario.marks = {{1, 2, EffectProblem::orphaned}};
  scenario.checks.push_back({.id = "no_orphans",
                             .dimension = Dimension::rollback,
                             .status = Status::fail,
                             .critical = true,
                             .title = "A failed call leaves nothing behind",
                             .message = "cars.book is live although its call failed",
                             .why = "The customer pays for a car.",
                             .fix = "undo a write of unknown fate too.",
                             .run = 1,
                             .call = 1,
                             .exchanges = {2}});
  return scenario;
}

ScenarioResult under_load(int calls) {
  Run run;
  for (int call = 1; call <= calls; ++call) {
    const bool down = call > calls / 4 && call <= calls / 2;
    Exchange& exchange = add_exchange(run, "api.item", "GET", "/item", call * 250ms, down ? 503 : 200);
    exchange.call = exchange.chain = call;
    run.calls.push_back({.outcome = down ? Outcome::failure : Outcome::success,
                         .start = exchange.start,
                         .end = exchange.end});
  }
  run.windows = {
      {"api", "status", calls / 4 * 250ms + 100ms, calls / 2 * 250ms + 100ms, false, Symptom::error_status}};
  ScenarioResult scenario = scenario_of("an outage under load", "outage", std::move(run), Outcome::success);
  scenario.load = LoadFigures{0.75, 1, 150ms};
  return scenario;
}

Results suite() {
  Results results{.verdict = Verdict::fail,
                  .gate = {false, {"1 of 2 scenarios failed"}},
                  .score = {87, {100, std::nullopt, 75}},
                  .wall = 200ms,
                  .scenarios = {recovered(), too_eager()}};
  migrate(results);
  results.problems = problems_of(results);
  return results;
}

ObservedPolicy policy() {
  return {.attempts = 4,
          .attempts_exact = true,
          .curve = Curve::exponential,
          .base = 1s,
          .factor = 2,
          .jitter = Jitter::none,
          .gaps = {{1001ms, 1005ms}, {2001ms, 2008ms}, {4002ms, 4007ms}},
          .retry_after = HintHandling::honoured,
          .retries_on = {"408", "429", "500", "503"},
          .expect_block = "[expect]\nretry = { attempts = 4 }\n"};
}

Results everything() {
  Results results = suite();
  results.scenarios.push_back(orphaned_booking());
  results.scenarios.push_back(under_load(40));
  ScenarioResult& unstarted = results.scenarios.emplace_back(
      scenario_of("a subject that is missing", "missing", {}, Outcome::failure));
  unstarted.verdict = Verdict::error;
  unstarted.score = {};
  unstarted.checks.clear();
  unstarted.reasons = {"the subject could not start"};
  unstarted.history.runs[0].calls[0] = {.detail = "exit 127", .output = "sh: book: not found\n"};
  ScenarioResult& unfired = results.scenarios.emplace_back(recovered());
  unfired.verdict = Verdict::inconclusive;
  unfired.score = {};
  unfired.reasons = {"fault 2 never fired"};
  unfired.warnings = {"GET /items matched no route"};
  unfired.clock_note = "real time, because the subject is linked statically";
  results.verdict = Verdict::error;
  results.shard = Shard{1, 2, "digest", {0, 2, 4, 6, 8, 10}};
  results.changes = {{"two 503s, then fine", ChangeKind::time, "2 s to 3 s", "scenarios/blip.toml"},
                     {"rate limit with Retry-After", ChangeKind::regressed, "retry_after fails",
                      "scenarios/rate_limit.toml"}};
  migrate(results);
  results.scenarios[1].checks.back().failures.front().state = FailureState::fresh;
  results.scenarios[2].checks.back().failures.front().state = FailureState::known;
  results.problems = problems_of(results);
  results.policy = policy();
  results.exploration =
      Exploration{.depth = 2,
                  .runs = 40,
                  .pruned = 3,
                  .left = 7,
                  .stopped_by = "--max-runs",
                  .requests = {"flights.book", "cars.book"},
                  .faults = {"503 once", "lost reply"},
                  .grid = {{0, 0, 10, 0, 0}, {0, 1, 10, 0, 0}, {1, 1, 20, 4, 1}},
                  .findings = {{"the car was booked, its reply was lost, and it was never cancelled",
                                "found/car.toml",
                                {"no_orphans"},
                                {"cars.book: lost reply"},
                                4,
                                2}}};
  return results;
}

Results everything_saying(const std::string& text) {
  Results results = everything();
  json_fields::Document<Results> document{1, results};
  overwrite_strings(document, text);
  results.gate.warnings = {text};
  results.problems = problems_of(results);
  return results;
}

std::string hostile_text() {
  using namespace std::string_literals;
  const std::string right_to_left_override{'\xe2', '\x80', '\xae'};
  return "::stop-commands::x </pre></title><script>alert(1)</script><img src=x onerror=alert(1)>\" "
         "onfocus=\"alert(1) "
         "]]> & {{name}} | [link](http://x.test) ```\n::error::x\r##[error]x %0A \x1b[2J\0\x07\xc2\x9b "
         "\xff\xc0\xaf\xed\xa0\x80 "
         "\xef\xbf\xbf "s +
         right_to_left_override + "café";
}

}  // namespace brownout::samples
