#pragma once

#include <span>

#include "core/model/history.hpp"

// What a service keeps asking while it has nothing to do is no part of any call's work.
namespace brownout {

/// What it asks, whatever its values, and the gist of its answer. A poll that finds work has another.
Beat beat_of(const Exchange& exchange);
bool has_shape_of(std::span<const Beat> chatter, const Exchange& exchange);
/// It has the shape of one of them, and the same answer.
bool is_beat(std::span<const Beat> chatter, const Exchange& exchange);
/// Those that are new.
void add_beats(std::vector<Beat>& chatter, std::span<const Beat> more);

/// Takes the idle exchanges out of the run, counts them in its own `chatter`, and numbers the rest anew.
void drop_chatter(Run& run, std::span<const Beat> chatter);

}  // namespace brownout
