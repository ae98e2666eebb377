#include "reports/html/timeline.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "reports/html/timeline_layout.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

/// Hands out the first row that is free, or when all are taken the one that is free soonest.
class Rows {
 public:
  explicit Rows(std::size_t most) : most_{most} {}

  int take(double from, double to) {
    auto row = std::ranges::find_if(ends_, [&](double end) { return end <= from; });
    if (row == ends_.end())
      row = ends_.size() < most_ ? ends_.insert(row, to) : std::ranges::min_element(ends_);
    *row = std::max(*row, to);
    return static_cast<int>(row - ends_.begin());
  }

  int count() const { return std::max(1, static_cast<int>(ends_.size())); }

 private:
  std::size_t most_;
  std::vector<double> ends_;
};

class Timeline {
 public:
  explicit Timeline(const Excerpt& excerpt) : excerpt_{excerpt}, layout_{excerpt} {}

  View draw() {
    if (!layout_.calls().empty()) draw_calls();
    for (const Lane& lane : layout_.lanes()) draw_lane(lane);
    for (const auto& [id, attempt] : layout_.attempts()) draw_undo(attempt);
    for (const auto& [kill, span] : layout_.kills()) draw_kill(*kill, span);
    for (const TimeAxis::Tick& tick : axis_.ticks(66)) {
      view_.add("ticks", {{"x", percent(tick.x)}, {"label", moment(tick.time)}, {"flipped", tick.flipped}});
    }
    view_.set("width", axis_.width());
    view_.set("floor", height_);
    view_.set("height", height_ + 24);
    view_.set("bar", density_.bar);
    view_.set("labelled", density_.labelled);
    for (const std::string_view name : legend_) view_.set(name, true);
    return std::move(view_);
  }

 private:
  double percent(double x) const { return 100 * x / axis_.width(); }

  View box(Span span, int y) const {
    const double left = percent(axis_.x(span.start));
    const double right = percent(axis_.x(span.end));
    return {{"x", left}, {"right", right}, {"middle", (left + right) / 2}, {"w", right - left}, {"y", y}};
  }

  void close_lane(std::string_view name, int height) {
    view_.add("lanes", {{"name", escape_controls(clip(name, 100))},
                        {"short", escape_controls(clip(name, 12))},
                        {"y", height_ + height / 2},
                        {"bottom", height_ + height}});
    height_ += height;
  }

  void draw_calls() {
    Rows rows{density_.most_rows};
    for (const auto& [number, span, label, was_killed] : layout_.calls()) {
      const Call& call = *numbered(excerpt_.run->calls, number);
      View bar = box(span, 8 + rows.take(axis_.x(span.start), axis_.x(span.end)) * (density_.bar + 4));
      bar.set("tone", was_killed ? "bad" : tone_of(call.outcome));
      bar.set("label", density_.labelled ? label : "");
      bar.set("title", fmt::format("call {}: {} after {}", number, name_of(call.outcome),
                                   format_duration(call.end - call.start)));
      view_.add("calls", std::move(bar));
    }
    close_lane(excerpt_.run->calls.size() == 1 ? "call" : "calls", 12 + rows.count() * (density_.bar + 4));
  }

  void draw_kill(const Kill& kill, Span span) {
    View mark = box(span, 0);
    mark.set("restarted", kill.restarted_at.has_value());
    mark.set("title",
             fmt::format("{}{} at {}{}", clip(kill.signal, 10),
                         kill.process.empty() ? "" : " to " + escape_controls(clip(kill.process, 40)),
                         moment(kill.at),
                         kill.restarted_at ? ", started again at " + moment(*kill.restarted_at) : ""));
    view_.add("kills", std::move(mark));
    legend_.insert("has_kill");
    if (kill.restarted_at) legend_.insert("has_restart");
  }

  void draw_lane(const Lane& lane) {
    std::map<int, double> end_of_chain;
    for (const Attempt* attempt : lane.attempts) {
      double& end = end_of_chain[attempt->exchange->chain];
      end = std::max(end, axis_.x(attempt->span.end));
    }
    const int top = height_ + (density_.labelled ? 0 : 6) + (lane.windows.empty() ? 0 : 16);
    Rows rows{density_.most_rows};
    for (const Attempt* attempt : lane.attempts) {
      const double left = axis_.x(attempt->span.start);
      const bool follows = attempt->previous != nullptr && axis_.x(attempt->previous->span.end) <= left &&
                           attempt->previous->exchange->upstream == lane.name;
      top_of_[attempt] = follows ? top_of_[attempt->previous]
                                 : top + density_.above +
                                       density_.row * rows.take(left, end_of_chain[attempt->exchange->chain]);
      draw_attempt(*attempt, follows);
    }
    const int height = top - height_ + rows.count() * density_.row + (density_.labelled ? 0 : 6);
    for (const auto& [window, span] : lane.windows) {
      View shade = box(span, height_);
      shade.set("h", height);
      shade.set("label", window_label(*window));
      view_.add("windows", std::move(shade));
      legend_.insert("has_window");
    }
    close_lane(lane.name, height);
  }

  void draw_attempt(const Attempt& attempt, bool follows) {
    const Exchange& exchange = *attempt.exchange;
    const int y = top_of_[&attempt];
    View bar = box(attempt.span, y);
    bar.set("anchor", excerpt_.anchor_of(exchange.id));
    bar.set("tone", tone_of(exchange));
    bar.set("evidence", excerpt_.evidence.contains(exchange.id));
    bar.set("title", fmt::format("#{} at {}: {}, {}", exchange.id, moment(exchange.start),
                                 request_of(exchange), answer_of(exchange)));
    if (density_.labelled) {
      bar.set("label", attempt_label(exchange));
      if (attempt.previous == nullptr) bar.set("route", escape_controls(route_caption(exchange)));
      if (exchange.effect != 0) legend_.insert("has_effect");
      if (exchange.undoes != 0) legend_.insert("has_undo");
    }
    if (tone_of(exchange) == "odd") legend_.insert("has_odd");
    if (excerpt_.evidence.contains(exchange.id)) legend_.insert("has_evidence");
    view_.add("attempts", std::move(bar));
    if (follows) {
      View wait = box({attempt.previous->span.end, attempt.span.start}, y + density_.bar / 2);
      wait.set("label", density_.labelled ? wait_label(attempt) : "");
      view_.add("waits", std::move(wait));
    }
    if (attempt.retry_at) {
      View hint =
          box({attempt.span.start, *attempt.retry_at}, y + density_.bar + (density_.labelled ? 4 : 2));
      hint.set("top", y);
      hint.set("label", density_.labelled ? hint_label(exchange) : "");
      view_.add("hints", std::move(hint));
      legend_.insert("has_hint");
    }
  }

  /// Joins an effect to the request that undid it.
  void draw_undo(const Attempt& undo) {
    const Effect* effect = numbered(excerpt_.run->effects, undo.exchange->undoes);
    if (!density_.labelled || effect == nullptr || effect->undone_by != undo.exchange->id) return;
    const auto write = layout_.attempts().find(effect->exchange);
    if (write == layout_.attempts().end()) return;
    const auto middle = [&](Span span) { return percent((axis_.x(span.start) + axis_.x(span.end)) / 2); };
    view_.add("undos", {{"x", middle(write->second.span)},
                        {"right", middle(undo.span)},
                        {"from", top_of_[&write->second] + density_.bar},
                        {"to", top_of_[&undo] + density_.bar},
                        {"y", std::max(top_of_[&write->second], top_of_[&undo]) + density_.bar + 9}});
  }

  const Excerpt& excerpt_;
  TimelineLayout layout_;
  const Density& density_ = layout_.density();
  const TimeAxis& axis_ = layout_.axis();
  std::map<const Attempt*, int> top_of_;
  std::set<std::string_view> legend_;
  int height_ = 0;
  View view_;
};

}  // namespace

View timeline_view(const Excerpt& excerpt) { return Timeline{excerpt}.draw(); }

}  // namespace brownout::html
