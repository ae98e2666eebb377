#include "harness/run/suite.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "harness/checks/score.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/scenario_secrets.hpp"

namespace brownout {
namespace {

/// Each run is a job. Whichever ends a scenario's last judges it.
class SuiteRun {
 public:
  SuiteRun(std::span<const Scenario> scenarios, Lab& lab, const Reproduce& reproduce, Progress& progress)
      : scenarios_(scenarios),
        lab_(lab),
        reproduce_(reproduce),
        progress_(progress),
        entries_(scenarios.size()) {
    for (std::size_t place = 0; place < scenarios.size(); ++place) {
      for (int run = 0; run < scenarios[place].repeat; ++run) jobs_.emplace_back(place, run);
    }
  }

  Suite run() {
    Suite suite;
    suite.results.interrupted = !lab_.side_by_side(
        {.count = jobs_.size(),
         .world_of = [this](std::size_t job) -> const auto& { return scenarios_[jobs_[job].first].world; },
         .work = [this](std::size_t job) { make_run(jobs_[job].first, jobs_[job].second); },
         .meanwhile = [this] { tell_results(); }});
    for (std::size_t place = 0; place < entries_.size(); ++place) {
      if (!entries_[place].result) continue;
      if (place >= told_) progress_.judged(*entries_[place].result);
      suite.results.scenarios.push_back(std::move(*entries_[place].result));
    }
    suite.own_failure = own_failure_;
    return suite;
  }

 private:
  struct Entry {
    std::optional<ScenarioRuns> runs;
    std::vector<Trace> traces;
    int done = 0;
    std::string error;  ///< once a run could not start, the others are not tried
    std::optional<ScenarioResult> result;
  };

  void make_run(std::size_t place, int index) {
    const Scenario& scenario = scenarios_[place];
    Entry& entry = entries_[place];
    std::unique_lock lock(mutex_);
    if (!entry.runs) entry.runs.emplace(lab_, scenario);
    Trace trace{.error = entry.error};
    lock.unlock();
    if (trace.error.empty()) trace = entry.runs->run(index);

    lock.lock();
    if (!trace.error.empty()) entry.error = trace.error;
    own_failure_ = own_failure_ || trace.own_failure;
    entry.traces.resize(scenario.repeat);
    entry.traces[index] = std::move(trace);
    if (++entry.done < scenario.repeat) return;
    lock.unlock();
    ScenarioResult result = verdict_on(scenario, std::move(entry.traces), reproduce_(scenario), &*entry.runs);
    drop_details(result.history);
    entry.runs.reset();

    lock.lock();
    entry.result = std::move(result);
    ++judged_;
  }

  void tell_results() {
    for (; told_ < entries_.size(); ++told_) {
      std::unique_lock lock(mutex_);
      const bool is_ready = entries_[told_].result.has_value();
      const std::size_t judged = judged_;
      lock.unlock();
      if (!is_ready)
        return progress_.status(
            fmt::format("{} of {} done; running {}", judged, entries_.size(), scenarios_[told_].name));
      progress_.judged(*entries_[told_].result);
    }
  }

  std::span<const Scenario> scenarios_;
  Lab& lab_;
  const Reproduce& reproduce_;
  Progress& progress_;
  std::vector<std::pair<std::size_t, int>> jobs_;
  std::vector<Entry> entries_;
  std::mutex mutex_;
  std::size_t judged_ = 0;
  std::size_t told_ = 0;
  bool own_failure_ = false;
};

}  // namespace

std::string program_in(std::span<const Scenario> scenarios) {
  const ProgramSpec* program = scenarios.empty() ? nullptr : program_of(scenarios.front().world->subject);
  const auto has_it = [&](const Scenario& scenario) {
    const ProgramSpec* own = program_of(scenario.world->subject);
    return own && own->command.words == program->command.words;
  };
  if (!program || !std::ranges::all_of(scenarios, has_it)) return "";
  const Secrets secrets = secrets_of(scenarios.front());
  std::vector<std::string> words;
  words.reserve(program->command.words.size());
  for (const auto& word : program->command.words)
    words.push_back(program->command.shell ? word : pasteable_word(secrets.scrub(word)));
  return secrets.scrub(fmt::to_string(fmt::join(words, " ")));
}

Suite run_suite(std::span<const Scenario> scenarios, Lab& lab, const Reproduce& reproduce,
                Progress& progress) {
  const auto began = std::chrono::steady_clock::now();
  Suite suite = SuiteRun(scenarios, lab, reproduce, progress).run();
  suite.results.seed = scenarios.empty() ? 0 : scenarios.front().plan.seed;
  suite.results.wall = std::chrono::steady_clock::now() - began;
  score(suite.results);
  return suite;
}

}  // namespace brownout
