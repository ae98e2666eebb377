#include "tests/harness/subjects/suite.hpp"

// A score of 100 means something only if a worse client gets less. Each case breaks one thing in a scenario
// of scenarios/library/, and names every check that must then fail.
namespace brownout::workflow_test {
namespace {

struct Defect {
  std::string name;
  std::string scenario;
  std::string good;  ///< its first occurrence is replaced
  std::string bad;
  std::vector<std::string> checks;
  std::string keys{};  ///< for the top of the file
};

/// A step that is written twice stands for a loop around it. With a reference it would be two requests.
constexpr const char* as_a_loop = "reference = false";

std::string extra_step(const std::string& body) { return "[[step]]\n" + body + "\n[expect]"; }

std::string cancel_step(const std::string& upstream, const std::string& step) {
  return fmt::format("[[step]]\ncall = \"{}.cancel\"\nparams.id = \"{{{{step.{}.id}}}}\"\n", upstream, step);
}

std::vector<Defect> defects() {
  const std::string car = "[[step]]\nname = \"car\"";
  const std::string shared_key = "headers.Idempotency-Key = \"one\"\n";
  return {
      {"TooFewAttempts", "constant", "attempts = 4", "attempts = 3", {"outcome", "requests"}},
      {"TooManyAttempts", "backoff", "attempts = 8", "attempts = 9", {"requests", "attempt_limit"}},
      {"WaitsTooShort", "backoff", R"(base = "1s")", R"(base = "999ms")", {"backoff"}},
      {"WaitsDoNotGrow", "backoff", "factor = 2", "factor = 1", {"backoff"}},
      {"NoCap", "backoff", R"(max = "60s")", R"(max = "1h")", {"backoff"}},
      {"NoJitter", "jitter", "[0.75, 1.25]", R"("none")", {"jitter"}},
      {"JitterTooWide", "jitter", "[0.75, 1.25]", R"("full")", {"backoff"}},
      {"TimeoutTooLong", "timeout", R"(timeout = "2s")", R"(timeout = "3s")", {"attempt_timeout"}},
      {"TimeoutOfHours",
       "deadline",
       "timeout = \"3s\"\nretry = { attempts = 10, jitter = \"none\" }\ndeadline = \"10s\"",
       R"(timeout = "2h")",
       {"finishes", "in_time"}},
      {"NoDeadline", "deadline", R"(deadline = "10s")", "", {"in_time"}},
      {"RetriesAPermanentError", "permanent", "attempts = 3", R"(on = ["4xx"])", {"stops_on_permanent"}},
      {"AnOuterLoopIgnoresRetryAfter",
       "retry_after_too_long",
       "\n[expect]",
       "optional = true\n" + extra_step(R"(call = "api.item")"),
       {"requests", "retry_after"},
       as_a_loop},
      {"NoBreaker", "breaker", R"(breaker = { after = 3, cooldown = "4s", probes = 1 })", "", {"breaker"}},
      {"BreakerOpensLate", "breaker", "after = 3", "after = 5", {"breaker"}},
      {"BreakerNeverProbes", "breaker", R"(cooldown = "4s")", R"(cooldown = "1h")", {"outcome", "breaker"}},
      {"NoBudget", "budget", "budget = { ratio = 0.1 }", "", {"requests"}},
      {"NoHedge", "hedge", R"(hedge = { after = "200ms" })", "", {"in_time", "requests"}},
      {"RepliesNotValidated", "broken_replies", R"(require = ["price"])", "", {"output"}},
      {"CacheTooShort", "fallback_cache", R"(cache = "5s")", R"(cache = "3s")", {"outcome"}},
      {"AnUndoIsMissing", "rollback", R"(undo = "flights.cancel")", "", {"no_orphans", "effects"}},
      {"TheFailedStepIsNotUndone", "rollback", R"(undo = "cars.cancel")", "", {"no_orphans", "effects"}},
      {"AnUndoIsNotRetried", "rollback", "attempts = 3", "attempts = 1", {"undo_retried", "effects"}},
      {"UndosRunForwards", "rollback_goes_on", car, cancel_step("flights", "flight") + car, {"undo_order"}},
      {"AStrayUndo",
       "keyed_write",
       "[expect]",
       cancel_step("cars", "car") + "[expect]",
       {"no_stray_undo", "effects"}},
      {"AnOuterLoopRepeatsAWrite",
       "unkeyed_write",
       "\n[expect]\noutcome = \"failure\"",
       "optional = true\n" + extra_step("call = \"pay.charge\"\njson.amount = 12") +
           "\noutcome = \"degraded\"",
       {"requests", "no_duplicates", "stable_key", "backoff"},
       as_a_loop},
      {"TwoWritesShareAKey",
       "keyed_write",
       "\n[expect]",
       shared_key + extra_step("call = \"cars.book\"\noptional = true\njson.seats = 7\n" + shared_key),
       {"outcome", "stable_key"}},
  };
}

TEST(Defects, EachFailsTheRightChecksAndNoOthers) {
  const std::vector<Defect> cases = defects();
  Suite suite;
  for (const Defect& defect : cases) {
    std::string text = library_scenario(defect.scenario);
    const std::size_t place = text.find(defect.good);
    ASSERT_NE(place, std::string::npos) << defect.name;
    text.replace(place, defect.good.size(), defect.bad);
    suite.add(fmt::format("name = \"{}\"\n{}{}", defect.name, defect.keys, text.substr(text.find('\n'))));
  }
  const json::array results = suite.run();
  ASSERT_EQ(results.size(), cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index) {
    std::vector<testing::Matcher<std::string>> wanted;
    for (const std::string& check : cases[index].checks)
      wanted.emplace_back(testing::StartsWith(check + ":"));
    EXPECT_THAT(failures(results[index]), testing::UnorderedElementsAreArray(wanted)) << cases[index].name;
  }
}

}  // namespace
}  // namespace brownout::workflow_test
