#pragma once

#include <cstddef>
#include <vector>

#include "core/base/duration.hpp"

namespace brownout::html {

/// Places moments along a line so that milliseconds and minutes are both legible. Their order is kept, a
/// stretch grows with the square root of its length, and each label gets the room that it asks for. It places
/// moments rather than times, because on a virtual clock a whole saga happens at the same instant.
class TimeAxis {
 public:
  using Moment = std::size_t;

  struct Tick {
    double x = 0;
    Duration time{};
    bool flipped = false;  ///< its label goes on its left, because the line ends too soon
  };

  /// Moments of equal time are ordered by `rank`, and then as they were added.
  Moment add(Duration time, long rank);

  /// Asks for `pixels` between two moments, if `later` does come later.
  void keep_apart(Moment earlier, Moment later, double pixels);

  /// Asks that the line go on for `pixels` after `moment`.
  void keep_room_after(Moment moment, double pixels);

  /// Fixes every place. The line is `least_width` long, or longer if the labels need it.
  void lay_out(double least_width);

  double width() const { return width_; }
  double x(Moment moment) const { return points_[moment].x; }

  /// Distinct times, as many as leave `spacing` pixels for the label of each.
  std::vector<Tick> ticks(double spacing) const;

 private:
  struct Spacing {
    Moment after = 0;
    double pixels = 0;
  };

  struct Point {
    Duration time{};
    long rank = 0;
    std::vector<Spacing> rooms;
    double x = 0;
    bool placed = false;
  };

  /// Returns the length that the line needs.
  double place(double pixels_per_weight);
  double weight_before(std::size_t position) const;

  std::vector<Point> points_;
  std::vector<Spacing> rooms_at_end_;
  std::vector<Moment> order_;
  double width_ = 0;
};

}  // namespace brownout::html
