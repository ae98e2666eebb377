#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "core/base/clock.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// One direction of a tunnel. A fault holds its bytes back, or shuts it.
class Flow {
 public:
  /// Either stream may be gone at any time. `on_released` is told when a hold ends, and whether bytes went on
  /// then.
  Flow(std::unique_ptr<Stream>& from, std::unique_ptr<Stream>& to, Clock& clock,
       std::function<void(bool)> on_released)
      : from_(from), to_(to), release_(clock), on_released_(std::move(on_released)) {}

  /// Whether they were passed on at once.
  bool pass(std::string_view bytes);
  void hold_until(Duration moment);
  /// All later bytes are dropped.
  void shut() { is_shut_ = true; }
  /// Reads no faster than the other side takes.
  void pace();
  /// Nor while so much waits elsewhere.
  void pace(bool is_backed_up) {
    if (is_backed_up != std::exchange(is_backed_up_, is_backed_up)) pace();
  }

  bool is_held() const { return is_held_; }
  bool has_waiting() const { return !waiting_.empty(); }
  bool is_shut() const { return is_shut_; }

 private:
  std::unique_ptr<Stream>& from_;
  std::unique_ptr<Stream>& to_;
  Alarm release_;
  std::function<void(bool)> on_released_;
  std::string waiting_;
  bool is_held_ = false;
  bool is_shut_ = false;
  bool is_backed_up_ = false;
};

}  // namespace brownout
