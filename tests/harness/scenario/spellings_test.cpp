#include <fstream>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "core/base/duration_text.hpp"
#include "harness/files/scratch_folder.hpp"
#include "harness/scenario/load.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/routing/replies.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

TEST(Durations, AreReadAsPeopleWriteThem) {
  const std::vector<std::pair<const char*, Duration>> spellings{
      {"250ms", 250ms}, {"1.5s", 1500ms},  {"1.5 s", 1500ms},           {"2 min", 2min},
      {"1m30s", 90s},   {"2 Seconds", 2s}, {"1 hour 5 minutes", 65min}, {" .5S ", 500ms},
      {"3\u00a0s", 3s}};
  for (const auto& [text, span] : spellings) EXPECT_EQ(parse_duration(text), span) << text;
  for (const char* text : {"", "5", "s", "-1s", "1.2.3s", "1m30", "1e3s", "999999999999h"})
    EXPECT_THROW(parse_duration(text), std::invalid_argument) << text;
}

TEST(Includes, AreMergedInFirst) {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "_a.toml") << "include = '_shared.toml'\nname = 'a'\nseed = 2\nrepeat = "
                                              "2\nexpect = { within = '1s', min_rate = 0.5 }";
  std::ofstream(folder.path() / "_b.toml") << "include = '_shared.toml'\nrepeat = 3";
  std::ofstream(folder.path() / "_shared.toml")
      << "[[fault]]\nkind = 'hang'\n[route.api.a]\nrequest = 'GET /a'\njson = { a = 1 }";
  const Scenario scenario =
      load_scenario({folder.path() / "top.toml",
                     "include = ['_a.toml', '_b.toml']\nwithout = ['expect.within']\nseed = 1\nfault.kind = "
                     "'reset'\nroute.api.a.body = 'own'"});
  EXPECT_EQ(std::tie(scenario.name, scenario.plan.seed, scenario.repeat), std::tuple("top", 1, 3));
  EXPECT_THAT(scenario.plan.faults, testing::ElementsAre(testing::Field(&FaultRule::kind, "reset"),
                                                         testing::Field(&FaultRule::kind, "hang")));
  EXPECT_EQ(scenario.world->mocks.routes.at(0).replies.at(0).reply.body, "own");
  EXPECT_EQ(std::tie(scenario.expect.within, scenario.expect.min_rate), std::tuple(std::nullopt, 0.5));
}

/// Checks a property on the same cases in every run.
template <class Property>
bool holds(Property property) {
  setenv("RC_PARAMS", "seed=1", 0);
  return rc::check(std::move(property));
}

std::string pieced_from(const std::vector<std::string>& pieces) {
  std::string text;
  for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
    text += piece;
  return text;
}

TEST(Properties, ASpelledDurationReadsBack) {
  EXPECT_TRUE(holds([] {
    const std::chrono::milliseconds span{*rc::gen::inRange<std::int64_t>(0, 86'400'000)};
    RC_ASSERT(parse_duration(duration_to_toml(span)) == span);
  }));
}

TEST(Properties, AValuePutIntoATemplateIsNotReadAsOne) {
  EXPECT_TRUE(holds([] {
    const auto value = pieced_from({"{{", "}}", "x", "{", " "});
    RC_ASSERT(expand("<{{x}}>", [&](auto) { return std::optional(value); }) == "<" + value + ">");
    RC_ASSERT(expand(value, [](auto) { return std::optional<std::string>(); }) == value);
  }));
}

TEST(Properties, AHintIsNeverNegative) {
  EXPECT_TRUE(holds([] {
    const auto hint =
        pieced_from({"9", "99999999999", "-", ".", "e", "Sun, 06 Nov ", "1994", " 08:49:37 GMT", "nan"});
    RC_ASSERT(hinted_wait({{"Retry-After", hint}}, std::chrono::system_clock::time_point{}).value_or(0s) >=
              0s);
  }));
}

TEST(Properties, AnyFileLoadsOrIsRefusedWithItsPlace) {
  EXPECT_TRUE(holds([] {
    const auto text = pieced_from(
        {"[[fault]]\n", "[route.a.b]\n", "[[step]]\n", "[expect]\n", "kind = 'drip'\n", "on = 'a'\n",
         "request = 'GET /{x}'\n", "call = 'a.b'\n", "undo = 'a.b'\n", "undoes = []\n",
         "fallback = [1, {}]\n", "replies = 3\n", "retry = {}\n", "json = 1979-05-27\n", "effects = 1\n"});
    try {
      load_scenario({"any.toml", text});
    } catch (const BadScenarios& errors) {
      RC_ASSERT(std::string_view(errors.what()).find("--> any.toml:") != std::string_view::npos);
    }
  }));
}

}  // namespace
}  // namespace brownout
