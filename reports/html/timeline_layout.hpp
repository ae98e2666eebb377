#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reports/html/excerpt.hpp"
#include "reports/html/time_axis.hpp"

namespace brownout::html {

using Moment = TimeAxis::Moment;

/// Sizes in pixels. With few attempts each carries its labels; with many they are bare marks.
struct Density {
  bool labelled;
  int row;       ///< the height of a row of attempts
  int above;     ///< room over an attempt, for its route
  int bar;       ///< the height of an attempt or a call
  double apart;  ///< between one bar and the next
  std::size_t most_rows;
};

struct Span {
  Moment start = 0;
  Moment end = 0;
};

struct Attempt {
  const Exchange* exchange = nullptr;
  Span span;
  const Attempt* previous = nullptr;  ///< in its chain, if that one is shown too
  std::optional<Moment> retry_at;
};

/// A call, or the part of it before or after a kill.
struct CallPart {
  int number = 0;
  Span span;
  std::string label;
  bool was_killed = false;
};

struct Lane {
  std::string_view name;
  std::vector<const Attempt*> attempts;
  std::vector<std::pair<const FaultWindow*, Span>> windows;
};

/// The labels that a layout leaves room for.
std::string attempt_label(const Exchange& exchange);
std::string route_caption(const Exchange& exchange);
std::string hint_label(const Exchange& exchange);
std::string window_label(const FaultWindow& window);
/// Empty for a hedge, which does not wait.
std::string wait_label(const Attempt& attempt);

/// Where the calls, attempts and fault windows of an excerpt fall from left to right.
class TimelineLayout {
 public:
  explicit TimelineLayout(const Excerpt& excerpt);
  TimelineLayout(const TimelineLayout&) = delete;
  TimelineLayout& operator=(const TimelineLayout&) = delete;

  const Density& density() const { return density_; }
  const TimeAxis& axis() const { return axis_; }
  const std::map<int, Attempt>& attempts() const { return attempts_; }
  const std::vector<CallPart>& calls() const { return calls_; }
  /// Each from the signal to the new start.
  const std::vector<std::pair<const Kill*, Span>>& kills() const { return kills_; }
  const std::vector<Lane>& lanes() const { return lanes_; }

 private:
  Lane& lane_of(std::string_view upstream);
  void ask_room(Moment earlier, Moment later, std::string_view label, double when_bare);
  void place_attempts();
  void keep_routes_apart();
  void keep_hints_apart();
  void place_kills();
  void place_calls();
  void place_parts(int number, Span whole);
  void place_windows();

  const Excerpt& excerpt_;
  Density density_;
  Duration from_ = -forever;  ///< with `until_`, the stretch that is shown
  Duration until_ = forever;
  TimeAxis axis_;
  std::map<int, Attempt> attempts_;
  std::vector<CallPart> calls_;
  std::vector<std::pair<const Kill*, Span>> kills_;
  std::vector<Lane> lanes_;
};

}  // namespace brownout::html
