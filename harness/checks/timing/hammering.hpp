#pragma once

#include <vector>

#include "harness/checks/evidence/run_evidence.hpp"

namespace brownout {

/// Waits that average less than this are suspect.
inline constexpr Duration least_mean_wait = std::chrono::milliseconds{50};

/// The waits that the client chose itself, in order. A timeout that it sat out counts as waiting.
std::vector<Duration> chosen_waits(const Chain& chain);

enum class Pace { sound, hammers, collapses, needs_more_chains, likely_hammers };

/// Judges chains that met the same failure, where no schedule is declared. With full jitter a sound client is
/// quick now and then, so this accuses only what such a client would do less than once in ten million times.
Pace judge_pace(const std::vector<std::vector<Duration>>& chains);

/// Where a wait of a second or more is followed by two of next to nothing.
std::optional<std::size_t> collapse_in(const std::vector<Duration>& waits);
Duration mean_of(const std::vector<Duration>& waits);
bool is_quick(const std::vector<Duration>& waits);

}  // namespace brownout
