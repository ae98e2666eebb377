#pragma once

#include "harness/checks/evidence/operations.hpp"
#include "harness/checks/tally.hpp"

// Mistakes that several checks can come upon. Each gives the same advice, so the user gets one problem.
namespace brownout {
namespace causes {

inline constexpr Advice ignores_redirect{
    "Does not follow a redirect",
    "follow it (curl needs -L). Its body is not the answer, and a write that got one was not carried out."};
inline constexpr Advice changes_key{"Sends a new idempotency key with a retry",
                                    "make the idempotency key once, outside the retry loop."};
inline constexpr Advice forgets_keys{
    "Writes twice when it is killed and started again",
    "store each idempotency key before its write is sent, or derive it from the job, so that the program "
    "sends the same key when it is started again."};
inline constexpr Advice skips_step_after_restart{
    "Skips a step when it is killed and started again",
    "mark a step as done only once it has been answered, and when started again, repeat the others under the "
    "same keys."};
inline constexpr Advice stays_broken{
    "Stays broken after the fault is over",
    "give back connections, slots and locks on every path, also after an error; note a step as done only "
    "once it has worked; and let a breaker close again."};
inline constexpr Advice acts_twice{
    "Acts twice on a call that is delivered twice",
    "record the id of each event under a unique key, in the same transaction as its work, and pass over one "
    "that is there. Derive the keys of its own writes from that id."};
inline constexpr Advice trusts_order{
    "Depends on the order in which calls come",
    "compare the time or the version of each event with that of the state, or answer one that comes early "
    "with an error, so that it is sent again."};
inline constexpr Advice loses_tools{"Falls back on a model without its tools",
                                    "give the fallback the same tools as the first request: without them the "
                                    "model can only say that the work is done."};
inline constexpr Advice repeats_tool{
    "Writes twice when the model calls a tool again",
    "derive the idempotency key from what is to be done, such as the order, and not from the id of the tool "
    "call: a model that is told of an error calls the tool again, under a new id."};
inline constexpr Advice runs_bad_call{
    "Runs a tool call that is broken",
    "check a call before running it: that the model had finished, and that its arguments parse and fit the "
    "schema. Send the error back as the tool's result."};

}  // namespace causes

/// A request to a model that offered tools failed, and the one that took its place offered none.
bool fallback_lost_tools(const CallWork& work);

/// The call met no fault itself, and an earlier one of the same run did.
bool suffers_from_earlier_call(const RunEvidence& run, int call);

/// Empty unless a call was delivered twice or out of order.
Advice cause_in_deliveries(const Run& run);

/// Why a call that claims success may have another result. Empty if the wire does not show it.
Advice cause_of_other_result(const CallWork& work);

}  // namespace brownout
