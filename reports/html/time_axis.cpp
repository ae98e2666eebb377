#include "reports/html/time_axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace brownout::html {
namespace {

constexpr double axis_margin = 10;

/// However much the labels take, this much is left to show which stretches are the long ones.
constexpr double least_room_for_time = 100;

}  // namespace

TimeAxis::Moment TimeAxis::add(Duration time, long rank) {
  points_.push_back({time, rank});
  return points_.size() - 1;
}

void TimeAxis::keep_apart(Moment earlier, Moment later, double pixels) {
  points_[later].rooms.push_back({earlier, pixels});
}

void TimeAxis::keep_room_after(Moment moment, double pixels) { rooms_at_end_.push_back({moment, pixels}); }

double TimeAxis::weight_before(std::size_t position) const {
  if (position == 0) return 0;
  return std::sqrt(to_seconds(points_[order_[position]].time - points_[order_[position - 1]].time));
}

double TimeAxis::place(double pixels_per_weight) {
  for (Point& point : points_) point.placed = false;
  double x = axis_margin;
  for (std::size_t position = 0; position < order_.size(); ++position) {
    Point& point = points_[order_[position]];
    for (const Spacing& room : point.rooms) {
      if (points_[room.after].placed) x = std::max(x, points_[room.after].x + room.pixels);
    }
    x += weight_before(position) * pixels_per_weight;
    point.x = x;
    point.placed = true;
  }
  x += axis_margin;
  for (const Spacing& room : rooms_at_end_) x = std::max(x, points_[room.after].x + room.pixels);
  return x;
}

void TimeAxis::lay_out(double least_width) {
  order_.resize(points_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](Moment moment) {
    return std::tuple{points_[moment].time, points_[moment].rank, moment};
  });
  double weight = 0;
  for (std::size_t position = 0; position < order_.size(); ++position) weight += weight_before(position);
  // Labels overlap the stretches, so one guess at the room for time falls short. Each round takes up the
  // slack.
  double room = least_room_for_time;
  double length = 0;
  for (int round = 0; round < 6; ++round) {
    length = place(weight > 0 ? room / weight : 0);
    room += std::max(0.0, least_width - length);
  }
  width_ = std::round(std::max(least_width, length));
}

std::vector<TimeAxis::Tick> TimeAxis::ticks(double spacing) const {
  std::vector<Tick> ticks;
  for (std::size_t position = 0; position < order_.size(); ++position) {
    const Point& point = points_[order_[position]];
    // Labels go to the millisecond, and should stand where their time begins.
    if (position > 0 && point.time - points_[order_[position - 1]].time < std::chrono::milliseconds{1})
      continue;
    const bool flipped = point.x + spacing > width_;
    if (ticks.empty() || point.x - ticks.back().x >= (flipped ? 2 : 1) * spacing) {
      ticks.push_back({point.x, point.time, flipped});
    }
  }
  return ticks;
}

}  // namespace brownout::html
