#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

struct Usage {
  std::int64_t tokens = 0;
  const Exchange* largest = nullptr;
};

std::vector<Usage> usage_by_call(const Run& run) {
  std::vector<Usage> all(run.calls.size() + 1);
  for (const Exchange& exchange : run.exchanges) {
    if (!exchange.detail.request.asks_model) continue;
    Usage& usage = all[std::cmp_less(exchange.call, all.size()) ? exchange.call : 0];
    usage.tokens += exchange.tokens;
    if (!usage.largest || exchange.tokens > usage.largest->tokens) usage.largest = &exchange;
  }
  return all;
}

void judge_tokens(const Evidence& evidence, Tally& tally) {
  if (!evidence.expect.tokens) return tally.conclude("", "expect.tokens is not set");
  const std::int64_t allowed = *evidence.expect.tokens;
  std::int64_t most = 0;
  for (const RunEvidence& run : evidence.runs) {
    const auto usage = usage_by_call(run.run);
    const auto calls = std::max<std::int64_t>(std::ssize(run.run.calls), 1);
    for (int call = 0; call < std::ssize(usage); ++call) {
      const auto [tokens, largest] = usage[call];
      if (!largest) continue;
      tally.judged();
      most = std::max(most, tokens);
      // Those of no call may be shared out among all of them in any way.
      if (tokens > allowed * (call == 0 ? calls : 1)) {
        tally.fail({{fmt::format("{} used {}", call == 0 && calls > 1 ? counted(calls, "call") : "the call",
                                 counted(tokens, "token")),
                     fmt::format("at most {} in a call", allowed)},
                    run.number,
                    call,
                    {largest->id}});
      } else if (usage[0].largest && tokens + (call == 0 ? 0 : usage[0].tokens) > allowed) {
        tally.doubt(calls_are_mixed(run, *usage[0].largest), true);
      }
    }
  }
  const auto has_hidden_attempts = [](const RunEvidence& run) { return !run.run.windows.empty(); };
  if (tally.judged_count() == 0 && std::ranges::none_of(evidence.runs, has_hidden_attempts))
    tally.doubt({{"expect.tokens is set, and no request went to a model. Give its upstream an `api`"}}, true);
  tally.conclude(fmt::format("at most {} in a call, of {} allowed", counted(most, "token"), allowed),
                 "no model could be reached");
}

}  // namespace

const Check checks::tokens{
    .id = "tokens",
    .dimension = Dimension::recovery,
    .title = "Calls stay within their tokens",
    .why = "Each retry and each further turn sends the whole conversation again, and is paid for.",
    .fix = {.title = "Uses more tokens than it may",
            .program = "bound the turns and the retries, and shorten the prompt and what tools return.",
            .scenario = "If it needs that many, raise expect.tokens."},
    .judge = judge_tokens};

}  // namespace brownout
