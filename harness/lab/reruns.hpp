#pragma once

#include <optional>

#include "core/model/reference.hpp"

// When, and how often, a run is followed by a call with the faults gone, which shows whether it heals.
namespace brownout {

/// Equal for runs of a command that leave the same behind, in files and on servers. Nothing if a run has left
/// nothing that could trouble the next. The reference may be null.
std::optional<std::uint64_t> leftovers_of(const Run& seen, const std::vector<Call>& calls,
                                          const LeftFiles& left, const Reference* reference);

/// Not after a call that had to be stopped, nor if a service is dead or works already.
bool may_be_followed(const std::vector<Call>& calls, bool of_service);

/// One for each try. They end with the first that succeeds.
std::vector<Duration> pauses_before_reruns(bool of_service, bool meets_real_time);

/// `run` is the part before the rerun of what `at_end` has.
void complete_open_exchanges(Run& run, const Run& at_end);

/// The last write that got an error after so many exchanges, in words; empty if none did.
std::string last_refusal_after(std::size_t earlier, const Run& run);

}  // namespace brownout
