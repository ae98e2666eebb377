#pragma once

#include <gmock/gmock.h>

#include "tests/harness/clocks/rig.hpp"

namespace brownout::warp::rig {

/// The run took `span`: none of it ended early, and no jump went past a deadline. Real time that it took on
/// top says only how busy the machine is.
inline void expect_skipped(const Result& result, Duration span) {
  EXPECT_EQ(result.stop_reason, "");
  EXPECT_GE(to_seconds(result.end.now), to_seconds(span)) << result.output;
  EXPECT_LE(to_seconds(result.end.skipped), to_seconds(span + 5ms)) << result.output;
  EXPECT_GE(to_seconds(result.end.skipped), to_seconds(span / 2)) << result.output;
}

/// The controller gave up for that reason, before it had skipped anything.
inline void expect_refused(const Result& result, const std::string& reason) {
  EXPECT_THAT(result.stop_reason, testing::HasSubstr(reason)) << result.output;
  EXPECT_EQ(result.end.skipped.count(), 0);
  EXPECT_FALSE(result.repeat);
}

}  // namespace brownout::warp::rig
