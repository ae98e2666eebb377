#include "harness/policy/grpc_backoff.hpp"

#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "core/base/random.hpp"

namespace brownout {
namespace {

/// The four waits of each of 36 calls, each of which is up to 4 ms late.
std::vector<std::vector<double>> waits_under(const GrpcBackoff& config, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::vector<double>> waits(4);
  for (int i = 0; i < 4 * 36; ++i) {
    const double nominal =
        std::min(config.initial * std::pow(*config.multiplier, i % 4), config.max.value_or(1e9));
    const double jitter = std::lerp(config.jitter[0], config.jitter[1], random.fraction());
    waits[i % 4].push_back(nominal * jitter + random.fraction() * 0.004);
  }
  return waits;
}

TEST(GrpcBackoff, TheNumbersOfAServiceConfigAreReadBack) {
  const std::vector<GrpcBackoff> configs{
      {1, 2, {}, {0.8, 1.2}},   {0.1, 2, {}, {0.8, 1.2}}, {0.5, 3, 6, {0.8, 1.2}}, {0.8, 1.5, {}, {0.8, 1.2}},
      {1, 1.6, {}, {0.8, 1.2}}, {2, 1, {}, {0.8, 1.2}},   {0.25, 4, 5, {1, 1}},    {1, 2, {}, {0, 1}}};
  for (std::uint64_t seed = 0; seed < 50 * configs.size(); ++seed) {
    const GrpcBackoff& given = configs[seed % configs.size()];
    const GrpcBackoff read = fit_grpc_backoff(waits_under(given, seed)).value_or(GrpcBackoff{});
    EXPECT_EQ(std::tie(read.initial, read.multiplier, read.max, read.jitter),
              std::tie(given.initial, given.multiplier, given.max, given.jitter))
        << seed;
  }
}

TEST(GrpcBackoff, WaitsThatNoConfigExplainsGetNone) {
  auto waits = waits_under({1, 2, {}, {0.8, 1.2}}, 0);
  std::swap(waits[1], waits[3]);
  EXPECT_FALSE(fit_grpc_backoff(waits));
}

}  // namespace
}  // namespace brownout
