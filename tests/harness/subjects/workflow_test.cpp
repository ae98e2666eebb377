#include "tests/harness/subjects/suite.hpp"

namespace brownout::workflow_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<double> gaps_ms(const json::value& result) {
  const json::array& exchanges = all(result, "exchanges");
  std::vector<double> gaps;
  for (std::size_t index = 1; index < exchanges.size(); ++index) {
    gaps.push_back(exchanges[index].at("start_ms").to_number<double>() -
                   exchanges[index - 1].at("end_ms").to_number<double>());
  }
  return gaps;
}

TEST(Workflow, KeepsItsScheduleExactly) {
  EXPECT_THAT(gaps_ms(result_of(library_scenario("backoff"))),
              ElementsAre(1000, 2000, 4000, 8000, 16000, 32000, 60000));
}

TEST(Workflow, TheSeedFixesItsJitterAndKeys) {
  const std::string scenario = library_scenario("rollback");
  const json::value first = result_of(scenario, "--seed 7");
  EXPECT_EQ(first.at("runs"), result_of(scenario, "--seed 7").at("runs"));
  EXPECT_NE(gaps_ms(first), gaps_ms(result_of(scenario, "--seed 8")));
}

TEST(Workflow, ACachedReplyGrowsTooOld) {
  EXPECT_THAT(column(result_of(library_scenario("fallback_cache")), "calls", "outcome"),
              ElementsAre("success", "degraded", "degraded", "failure"));
}

TEST(Workflow, UndoesByTheRepliesIdOrElseByTheKey) {
  const json::value result = result_of(library_scenario("rollback"));
  const auto ids = column(result, "effects", "id");
  const auto paths = column(result, "exchanges", "path");
  const std::string car_key = column(result, "exchanges", "key").at(2);
  EXPECT_THAT(std::vector(paths.begin() + 5, paths.end()),
              ElementsAre("/rentals/" + car_key, "/stays/" + ids.at(1), "/stays/" + ids.at(1),
                          "/tickets/" + ids.at(0)));
}

TEST(Workflow, PutsAnUndosTargetWhereItsRouteWantsIt) {
  for (const char* target :
       {"json.booking.id", "query.booking", "header.X-Booking", "form.booking", "path.id"}) {
    const json::value result = result_of(fmt::format(R"(
      route.shop.book = {{ request = "POST /{{shop}}/orders", effect = true }}
      route.shop.cancel = {{ request = "POST /{{id}}/{{shop}}/cancel", undoes = "shop.book", target = "{{{{{}}}}}" }}
      route.shop.pay = {{ request = "POST /pay", status = 402 }}
      step = [{{ call = "shop.book", params.shop = "a b", undo = "shop.cancel" }}, {{ call = "shop.pay" }}]
      expect.outcome = "failure")",
                                                     target));
    EXPECT_THAT(column(result, "effects", "undone_by"), ElementsAre("3")) << target;
  }
}

TEST(Workflow, EscapesValuesAndSendsNoRequestWithAHoleInIt) {
  const json::value result = result_of(R"(
    route.api.first = { request = "GET /first", json = { name = "a/\"b\"&c" } }
    route.api.echo = { request = "POST /echo/{x}", json = { all = "{{path.x}} {{query.x}} {{json.x}}" } }
    [[step]]
    call = "api.first"
    [[step]]
    name = "echo"
    call = "api.echo"
    params.x = "{{step.api.first.name}}"
    query.x = "{{step.api.first.name}}"
    json.x = "{{step.api.first.name}}"
    [[step]]
    call = "api.echo"
    params.x = "{{step.echo.absent}}")");
  const json::value output = json::parse(column(result, "calls", "output").at(0));
  EXPECT_EQ(output.at("echo").at("all"), R"(a/"b"&c a/"b"&c a/"b"&c)");
  EXPECT_THAT(text_of(output.at("api.echo").at("error")), HasSubstr("{{step.echo.absent}} has no value"));
  EXPECT_EQ(all(result, "exchanges").size(), 2U);
}

TEST(Workflow, LogsEachAttemptOnceAndNoCredential) {
  const json::value result = result_of(R"(
    include = ["_item.toml"]
    fault = [{ kind = "status", first = 1 }]
    step = [{ call = "api.item", headers.Authorization = "Bearer opensesame1", query.api_key = "opensesame2" }])");
  std::vector<std::string> events;
  for (const json::value& line : all(result, "calls").at(0).at("log").as_array()) {
    const json::value event = json::parse(text_of(line));
    events.push_back(text_of(event.at("component")) + " " + text_of(event.at("action")));
  }
  EXPECT_THAT(events, ElementsAre("attempt started", "attempt failed", "retry waiting", "attempt started",
                                  "attempt succeeded", "pipeline step_done"));
  EXPECT_THAT(serialize(result), AllOf(HasSubstr("GET /item"), Not(HasSubstr("opensesame"))));
}

TEST(Workflow, IsStoppedAtTheTimeLimitWhereverItStands) {
  for (const char* fault : {"hang", "status", "blackhole"}) {
    const json::value result = result_of(fmt::format(R"(
      include = ["_item.toml"]
      time_limit = "5s"
      fault = [{{ kind = "{}" }}]
      policy = {{ retry.base = "1m", hedge.after = "1s", breaker.after = 1 }}
      step = [{{ call = "api.item", reflect.with = [{{ a = 1 }}] }}]
      load = {{ calls = 2, concurrency = 2 }})",
                                                     fault));
    EXPECT_THAT(failures(result), Contains(testing::StartsWith("finishes:"))) << fault;
    EXPECT_EQ(all(result, "calls").at(1).at("end_ms").to_number<double>(), 5000) << fault;
  }
}

TEST(Workflow, HedgesEvenWithASingleAttempt) {
  const json::value result = result_of(R"(
    include = ["_item.toml"]
    fault = [{ kind = "delay", delay = "3s", nth = [1] }, { kind = "status", from = "1s" }]
    policy = { retry.attempts = 1, hedge.after = "1s" }
    step = [{ call = "api.item" }]
    load.calls = 2
    expect.min_rate = 0.5)");
  EXPECT_THAT(column(result, "exchanges", "call"), ElementsAre("1", "1", "2"));
  EXPECT_THAT(failures(result), IsEmpty());
}

TEST(Workflow, KnowsPlainTextAndItsOwnStreamsFromBrokenReplies) {
  const json::value result = result_of(R"(
    route.api.text = { request = "GET /text", body = "just words" }
    route.api.feed = { request = "GET /feed", events = [{ data = "one" }, { data = "two" }] }
    fault = [{ on = "api.feed", kind = "stream_cut", nth = [1] }, { on = "api.feed", kind = "stream_cut", how = "error", nth = [2] }]
    step = [{ call = "api.text" }, { call = "api.feed" }]
    expect = { requests = { "api.text" = 1, "api.feed" = 3 }, output_contains = ["just words", "two"] })");
  EXPECT_EQ(result.at("verdict"), "pass") << testing::PrintToString(failures(result));
}

TEST(Workflow, GetsTheSameVerdictOverRealSocketsAndTls) {
  const std::string scenario = R"(
    include = ["_trip.toml"]
    upstream.hotels.tls = true
    fault = [{ on = "cars.book", kind = "hang", commit = true }, { on = "hotels.cancel", kind = "reset", first = 1 }]
    policy.retry = { attempts = 2, base = "20ms" }
    step = [{ call = "flights.book", undo = "flights.cancel" }, { call = "hotels.book", undo = "hotels.cancel" },
            { call = "cars.book", undo = "cars.cancel", timeout = "1s" }]
    expect.outcome = "failure")";
  const json::value real = result_of(scenario, "--clock real");
  const json::value skipped = result_of(scenario, "--clock virtual");
  EXPECT_EQ(real.at("verdict"), "pass") << testing::PrintToString(failures(real));
  EXPECT_EQ(real.at("score"), skipped.at("score"));
  EXPECT_EQ(column(real, "exchanges", "path"), column(skipped, "exchanges", "path"));
}

}  // namespace
}  // namespace brownout::workflow_test
