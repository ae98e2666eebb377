#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "core/base/duration.hpp"
#include "harness/clocks/warp/page.h"
#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp {

/// A reading of the warped CLOCK_MONOTONIC.
using Moment = Duration;
inline constexpr Moment never{WARP_NEVER};

/// How the page is named in the memory map of a process.
inline constexpr std::string_view page_name = "brownout-clock";

/// A run's side of the memory that it shares with its subjects. That and the shim are memfds, which the
/// subjects open through /proc, so neither has a file to find or to leave behind.
class SharedPage {
 public:
  /// With a `folder` they are files in that, since /proc is closed to a server that runs as another user.
  explicit SharedPage(const std::filesystem::path& folder = {});
  SharedPage(const SharedPage&) = delete;
  SharedPage& operator=(const SharedPage&) = delete;
  ~SharedPage();

  warp_page* operator->() const { return page_; }

  Moment now() const;
  Duration skipped() const;

  /// Moves the clock of every process on to `target`.
  void jump_to(Moment target);

  /// Lets the thread in this wait, once it is woken, move the clock by itself. It holds until the next jump.
  void offer_alone(warp_wait& wait, Moment until);

  /// Adds what loads the shim to an environment.
  void prepare(std::map<std::string, std::string>& environment) const;

  /// Why a shim has ended the trust in this clock.
  std::optional<std::string> veto() const;

 private:
  std::int64_t file_stamp() const;
  warp_jump stamp_jump(Duration span);

  Descriptor memory_;
  warp_page* page_ = nullptr;
  Duration skipped_{};  ///< at the last jump
  Duration offered_{};  ///< how much a thread may add to that
  std::uint32_t jumps_ = 0;
  int ticks_to_spend_ = 32;
};

}  // namespace brownout::warp
