#include "reports/html/plots.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "reports/html/excerpt.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

// Places are in per cent across, so that a plot fits any width, and in pixels down.
namespace brownout::html {
namespace {

constexpr int most_retries_plotted = 16;

/// The least of 1, 2, 5, 10, 20… that cuts `range` into at most `parts`.
double round_step(double range, int parts) {
  const double decade = std::pow(10, std::floor(std::log10(range / parts)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * decade * parts >= range) return multiple * decade;
  }
  return 10 * decade;
}

/// Retries across and seconds up, from zero.
class GapGrid {
 public:
  GapGrid(int retries, Duration longest)
      : retries_{retries},
        step_{round_step(std::max(to_seconds(longest), 0.001), 4)},
        steps_{std::max(1, static_cast<int>(std::ceil(to_seconds(longest) / step_)))} {}

  double column_width() const { return 100.0 / retries_; }
  double x(int retry) const { return (retry - 0.5) * column_width(); }
  double y(Duration length) const { return y_of(std::clamp(to_seconds(length) / step_, 0.0, 1.0 * steps_)); }

  View frame() const {
    View view;
    for (int step = 0; step <= steps_; ++step) {
      view.add("rules", {{"y", y_of(step)}, {"label", format_duration(from_seconds(step * step_))}});
    }
    for (int retry = 1; retry <= retries_; ++retry) view.add("columns", {{"x", x(retry)}, {"label", retry}});
    return view;
  }

  /// Thick enough to see even if `low` and `high` are the same.
  View band(int retry, Duration low, Duration high, std::string_view kind, const std::string& title) const {
    const double width = std::min(column_width() * 0.6, 16.0);
    return {{"x", x(retry) - width / 2},           {"w", width},   {"y", y(high) - 1.5},
            {"h", std::abs(y(low) - y(high)) + 3}, {"kind", kind}, {"title", title}};
  }

 private:
  double y_of(double step) const { return 150 - 140 * step / steps_; }

  int retries_;
  double step_;
  int steps_;
};

/// How long the reply before a gap asked the client to wait.
std::optional<Duration> asked_before(const GapResult& gap, const History& history) {
  const Run* run = gap.hinted ? numbered(history.runs, gap.run) : nullptr;
  const Exchange* retry = run ? numbered(run->exchanges, gap.exchange) : nullptr;
  for (int id = gap.exchange - 1; retry != nullptr && id >= 1; --id) {
    const Exchange& earlier = run->exchanges[id - 1];
    if (earlier.chain != retry->chain) continue;
    if (earlier.retry_at) return std::clamp(*earlier.retry_at - earlier.end, Duration::zero(), forever);
    break;
  }
  return std::nullopt;
}

struct PlottedGap {
  const GapResult* gap;
  std::optional<Duration> asked;
};

/// The plot accuses no wait unless the check that judges it failed.
bool is_wrong(const PlottedGap& point, const ScenarioResult& scenario) {
  const JudgedWaits waits = point.gap->hinted ? JudgedWaits::hinted : JudgedWaits::chosen;
  const auto judged_by = [](const CheckResult& check) { return check.failure().waits; };
  if (std::ranges::count(scenario.checks, waits, judged_by) == 0) return false;
  const std::optional<Duration> low = point.gap->hinted ? point.asked : point.gap->low;
  return (low && point.gap->length + scenario.history.allowance < *low) ||
         (!point.gap->hinted && point.gap->high &&
          point.gap->length - scenario.history.allowance > *point.gap->high);
}

/// An even sample for each retry, so that no column is empty.
std::map<int, std::vector<PlottedGap>> sample_gaps(const ScenarioResult& scenario, std::size_t most_points) {
  std::map<int, std::vector<const GapResult*>> all;
  for (const GapResult& gap : scenario.gaps) {
    if (gap.retry >= 1 && gap.retry <= most_retries_plotted) all[gap.retry].push_back(&gap);
  }
  std::map<int, std::vector<PlottedGap>> sample;
  for (const auto& [retry, gaps] : all) {
    const std::size_t count = std::min(gaps.size(), std::max<std::size_t>(most_points / all.size(), 1));
    for (std::size_t index = 0; index < count; ++index) {
      const GapResult* gap = gaps[index * gaps.size() / count];
      sample[retry].push_back({gap, asked_before(*gap, scenario.history)});
    }
  }
  return sample;
}

void add_bands(View& view, const GapGrid& grid, int retry, const std::vector<PlottedGap>& points) {
  std::set<std::pair<Duration, Duration>> expected;
  std::set<Duration> asked;
  for (const PlottedGap& point : points) {
    if (point.asked) asked.insert(std::chrono::round<std::chrono::milliseconds>(*point.asked));
    if (!point.gap->hinted && point.gap->low && point.gap->high)
      expected.emplace(*point.gap->low, *point.gap->high);
  }
  for (const auto& [low, high] : expected) {
    view.add("bands",
             grid.band(retry, low, high, "expected",
                       fmt::format("expected {} to {}", format_duration(low), format_duration(high))));
    view.set("has_band", true);
  }
  for (const Duration wait : asked) {
    view.add("bands",
             grid.band(retry, wait, wait, "asked", "Retry-After asked for " + format_duration(wait)));
    view.set("has_asked", true);
  }
}

/// Something that happened at `at`, in seconds or by its number.
struct TimedOutcome {
  double at;
  Outcome outcome;
};

/// How many things had each outcome.
using Bucket = std::array<int, 3>;

View bars_over_time(const std::vector<Bucket>& buckets, std::string_view noun) {
  const std::size_t count = buckets.size();
  int above = 0;
  int below = 0;
  for (const auto& [good, degraded, bad] : buckets) {
    above = std::max(above, good + degraded);
    below = std::max(below, bad);
  }
  const double unit = 140.0 / std::max(above + below, 1);
  const double line = 10 + unit * above;
  const double width = 100.0 / static_cast<double>(count);
  View view{{"line", line}, {"above", above},         {"below", below},        {"w", width * 0.8},
            {"noun", noun}, {"any_above", above > 0}, {"any_below", below > 0}};
  for (std::size_t index = 0; index < count; ++index) {
    const auto add_bar = [&](Outcome outcome, double top) {
      const int number = buckets[index].at(static_cast<std::size_t>(outcome));
      if (number == 0) return;
      view.add("bars", {{"x", (static_cast<double>(index) + 0.1) * width},
                        {"y", top},
                        {"h", std::max(number * unit, 1.0)},
                        {"tone", tone_of(outcome)},
                        {"title", counted(number, noun)}});
      if (outcome == Outcome::degraded && view.value("has_degraded") == nullptr)
        view.set("has_degraded", true);
    };
    add_bar(Outcome::success, line - buckets[index][0] * unit);
    add_bar(Outcome::degraded, line - (buckets[index][0] + buckets[index][1]) * unit);
    add_bar(Outcome::failure, line);
  }
  return view;
}

View plot_over_time(std::vector<TimedOutcome> things, const Run& run, std::string_view noun) {
  double last = 0;
  for (const TimedOutcome& thing : things) last = std::max(last, thing.at);
  const bool at_once = last < 1e-6;  // as may happen on a virtual clock
  if (at_once) {
    for (TimedOutcome& thing : things) thing.at = last++;
  }
  // A round length, so that calls at a steady pace give bars of a steady height.
  const double length = round_step(last, std::clamp(static_cast<int>(things.size()), 12, 80));
  const auto bucket_of = [&](double at) {
    return static_cast<std::size_t>(std::max(at, 0.0) / length + 1e-6);
  };
  std::vector<Bucket> buckets(bucket_of(last) + 1);
  for (const TimedOutcome& thing : things)
    ++buckets.at(bucket_of(thing.at)).at(static_cast<std::size_t>(thing.outcome));
  View view = bars_over_time(buckets, noun);
  view.set("length",
           at_once ? "all at 0 s, in order" : "a bar for each " + format_duration(from_seconds(length)));
  if (at_once) return view;

  const double range = length * static_cast<double>(buckets.size());
  const double step = round_step(range, 5);
  for (int index = 0; index * step < range * 0.93; ++index) {
    view.add("columns",
             {{"x", 100 * index * step / range}, {"label", format_duration(from_seconds(index * step))}});
  }
  for (const FaultWindow& window : first_of(run.windows, 20)) {
    const double from = std::clamp(to_seconds(window.from) / range, 0.0, 1.0);
    const double until = std::clamp(to_seconds(window.until) / range, from, 1.0);
    view.add("windows", {{"x", 100 * from}, {"w", 100 * (until - from)}});
  }
  view.set("has_window", !run.windows.empty());
  return view;
}

}  // namespace

View gap_plot(const ScenarioResult& scenario, std::size_t most_points) {
  const auto sample = sample_gaps(scenario, most_points);
  Duration longest{};
  std::size_t plotted = 0;
  for (const auto& [retry, points] : sample) {
    plotted += points.size();
    for (const auto& [gap, asked] : points) {
      longest = std::max({longest, gap->length, gap->high.value_or(longest), asked.value_or(longest)});
    }
  }
  const GapGrid grid{sample.empty() ? 1 : sample.rbegin()->first, longest};
  View view = grid.frame();
  for (const auto& [retry, points] : sample) {
    add_bands(view, grid, retry, points);
    const double spread = std::min(grid.column_width() * 0.5, 13.0) / static_cast<double>(points.size());
    double x = grid.x(retry) - spread * static_cast<double>(points.size() - 1) / 2;
    for (const PlottedGap& point : points) {
      const bool wrong = is_wrong(point, scenario);
      view.add(wrong ? "misses" : "points",
               {{"x", x},
                {"y", grid.y(point.gap->length)},
                {"title", fmt::format("retry {} waited {}", retry, format_duration(point.gap->length))}});
      if (wrong) view.set("has_miss", true);
      x += spread;
    }
  }
  view.set("has_points", true);
  if (plotted < scenario.gaps.size()) {
    view.set("left_out",
             fmt::format("A sample of {} from {}.", plotted, counted(scenario.gaps.size(), "wait")));
  }
  return view;
}

View policy_plot(const ObservedPolicy& policy) {
  const auto gaps = first_of(policy.gaps, most_retries_plotted);
  Duration longest{};
  for (const auto& [least, greatest] : gaps) longest = std::max(longest, greatest);
  const GapGrid grid{std::max(1, static_cast<int>(gaps.size())), longest};
  View view = grid.frame();
  for (int retry = 0; const auto& [least, greatest] : gaps) {
    view.add("bands", grid.band(++retry, least, greatest, "seen",
                                fmt::format("{} to {}", format_duration(least), format_duration(greatest))));
  }
  view.set("has_range", true);
  if (gaps.size() < policy.gaps.size())
    view.set("left_out", fmt::format("The first {} retries.", gaps.size()));
  return view;
}

View calls_over_time(const Run& run) {
  std::vector<TimedOutcome> calls;
  calls.reserve(run.calls.size());
  for (const Call& call : run.calls) calls.push_back({to_seconds(call.start), call.outcome});
  return plot_over_time(std::move(calls), run, "call");
}

View requests_over_time(const Run& run) {
  std::vector<TimedOutcome> requests;
  requests.reserve(run.exchanges.size());
  for (const Exchange& exchange : run.exchanges) {
    requests.push_back(
        {to_seconds(exchange.start), tone_of(exchange) == "bad" ? Outcome::failure : Outcome::success});
  }
  return plot_over_time(std::move(requests), run, "request");
}

}  // namespace brownout::html
