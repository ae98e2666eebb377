#include <gmock/gmock.h>

#include "tests/harness/checks/play.hpp"

namespace brownout {
namespace {

const std::string down = "fault.kind = 'status'\n";

TEST(Outcome, CountsTheCallsThatEndAsExpected) {
  const std::vector<Move> three_of_four{get, succeeds, succeeds, Outcome::degraded, succeeds};
  EXPECT_EQ(status("outcome", "", three_of_four), "fail");
  EXPECT_EQ(status("outcome", "expect.min_rate = 0.75", three_of_four), "pass");
  EXPECT_EQ(status("outcome", "expect.min_rate = 0.76", three_of_four), "fail");
  EXPECT_EQ(status("outcome", "expect.outcome = ['success', 'degraded']", three_of_four), "pass");
  EXPECT_EQ(status("outcome", "expect.outcome = 'any'", three_of_four), "skip");
  EXPECT_EQ(status("outcome", "expect.skip = 'outcome'", three_of_four), "skip");
}

TEST(Honest, FailsASuccessThatWasNotHad) {
  EXPECT_EQ(status("honest", down, {get, succeeds}), "fail");
  EXPECT_EQ(status("honest", down, {get, fails}), "pass");
  EXPECT_EQ(status("honest", down, {get, Outcome::degraded}), "pass");
  EXPECT_EQ(status("honest", "fault.kind = 'malformed_json'", {get}), "fail");
}

TEST(Honest, AllowsWhatAClientMayRightlyDo) {
  EXPECT_EQ(status("honest", down + "route.api.a = { request = 'GET /a', optional = true }", {get}), "pass");
  EXPECT_EQ(status("honest", "fault.kind = 'wrong_json'", {get}), "pass");
  EXPECT_EQ(status("honest", "fault = { kind = 'malformed_json', how = 'bad_utf8' }", {get}), "pass");
  EXPECT_EQ(status("honest", "fault.kind = 'malformed_json'", {"POST /a"}), "pass");
  const std::string cars_down = std::string(travel) + "fault = { on = 'cars', kind = 'status' }";
  EXPECT_EQ(status("honest", cars_down, {"cars POST /b", "cars DELETE /b/1", "bus POST /b"}), "pass");
  EXPECT_EQ(status("honest", cars_down, {"cars POST /b", "shop POST /b"}), "fail");
}

TEST(Honest, IsNotExcusedByWorkOnSomethingElse) {
  EXPECT_EQ(status("honest", "fault = { kind = 'status', first = 1 }", {"POST /a", get}), "fail");
  const auto* toml = R"(route.a.pay = { request = "POST /{r}", effect = true, ref = "{{path.r}}" }
                        route.b.pay = { request = "POST /{r}", effect = true, ref = "{{path.r}}", fallback_for = "a.pay" }
                        fault = { on = "a", kind = "status" })";
  EXPECT_EQ(status("honest", toml, {"a POST /1", "a POST /2", "b POST /1"}), "fail");
  EXPECT_EQ(status("honest", toml, {"a POST /1", "a POST /2", "b POST /1", "b POST /2"}), "pass");
}

TEST(Honest, KnowsWhatItCannotSee) {
  EXPECT_EQ(
      status("honest", "route.api.a = { request = 'DELETE /a', status = 204 }\nfault.kind = 'malformed_json'",
             {"DELETE /a"}),
      "pass");
  EXPECT_EQ(status("honest", "fault.kind = 'refuse'", {get}), "inconclusive");
  // With no reference, another mirror cannot be told from the next page.
  EXPECT_EQ(
      status("honest", "fault = { kind = 'status', first = 1 }", {"GET /a?mirror=1", "GET /a?mirror=2"}),
      "inconclusive");
}

TEST(Honest, FollowsACallIntoTheBackgroundByItsRef) {
  Wire wire(R"(route.api.name = { request = "GET /name", body = "{{unique}}" }
               route.api.pay = { request = "POST /{order}", effect = true, ref = "{{path.order}}" }
               fault = { on = "api.pay", kind = "status", first = 1 })");
  const auto payment = "POST /order-" + wire.send("GET /name").body;
  wire.send(payment);
  wire.end_call(succeeds);
  wire.send(payment);
  EXPECT_EQ(failed_in(wire.judge()), "");
}

TEST(Honest, FollowsAWriteIntoTheBackgroundByItsBody) {
  Wire wire(R"(route.api.name = { request = "GET /name", body = "{{unique}}" }
               route.api.pay = { request = "POST /pay", effect = true }
               fault = { on = "api.pay", kind = "reset", commit = true, first = 1 })");
  const Sent payment{"order=" + wire.send("GET /name").body};
  wire.send("POST /pay", payment);
  wire.end_call(succeeds);
  wire.send("POST /pay", payment);
  EXPECT_EQ(failed_in(wire.judge()), "no_duplicates");
}

TEST(Honest, AllowsAHedgeThatFailsAfterItsTwinWasAnswered) {
  const auto after_the_first = [](const char* key) {
    return status("honest", "fault = { kind = 'reset', nth = 2 }",
                  {Send{"POST /a", keyed("k")}, Send{"POST /a", keyed(key)}});
  };
  EXPECT_EQ(after_the_first("k"), "pass");
  EXPECT_EQ(after_the_first("other"), "fail");
}

TEST(Finishes, TellsALimitThatWasSetFromOneThatWasNot) {
  for (const auto& [ending, verdict] : {std::pair{CallEnding::finished, Verdict::pass},
                                        {CallEnding::crashed, Verdict::fail},
                                        {CallEnding::time_limit, Verdict::fail},
                                        {CallEnding::real_time_limit, Verdict::inconclusive}}) {
    Wire wire("expect.outcome = 'failure'");
    wire.send(get);
    wire.end_call(fails, {.ending = ending});
    const auto result = wire.judge();
    EXPECT_EQ(result.verdict, verdict);
    EXPECT_EQ(failed_in(result), verdict == Verdict::fail ? "finishes" : "");
  }
}

TEST(InTime, IsExactOnTheVirtualClock) {
  EXPECT_EQ(status("in_time", "expect.within = '2s'", {get, 2s}), "pass");
  EXPECT_EQ(status("in_time", "expect.within = '2s'", {get, 2001ms}), "fail");
}

TEST(Output, MustContainAndMustLack) {
  const auto failed_with = [](std::vector<std::string> found) {
    Wire wire("expect = { output_contains = 'sorry', output_lacks = 'Traceback' }");
    wire.end_call(succeeds, {.found = std::move(found)});
    return failed_in(wire.judge());
  };
  EXPECT_EQ(failed_with({"sorry"}), "");
  EXPECT_EQ(failed_with({}), "output");
  EXPECT_EQ(failed_with({"sorry", "Traceback"}), "output");
}

TEST(Connections, CountsThoseOpenAtOnce) {
  const std::string toml = "expect = { max_connections = 2, outcome = 'any' }\nfault.kind = 'hang'";
  EXPECT_EQ(status("connections", toml, {get, get, get}), "pass");
  Wire wire(toml);
  for (int i = 0; i < 3; ++i) wire.send_aside(get);
  wire.end_call(fails);
  EXPECT_EQ(failed_in(wire.judge()), "connections");
}

TEST(Requests, AreCountedByRouteOrUpstream) {
  const auto toml = std::string(travel) + "expect.requests = { 'shop.list' = [1, 2], cars = 0 }";
  EXPECT_EQ(status("requests", toml, {"shop GET /b", "shop GET /b"}), "pass");
  EXPECT_EQ(status("requests", toml, {"shop POST /b"}), "fail");
  EXPECT_EQ(status("requests", toml, {"shop GET /b", "cars POST /b"}), "fail");
  EXPECT_EQ(status("requests", "fault.kind = 'refuse'\nexpect.requests.upstream = 1", {get}), "inconclusive");
}

TEST(StopsOnPermanent, KnowsWhichErrorsAre) {
  const auto retrying = [](const std::string& keys) {
    return status("stops_on_permanent", "fault = { kind = 'status', " + keys + " }", {get, get});
  };
  for (const char* keys : {"status = 400", "status = 404", "status = 429, permanent = true",
                           "status = 500, headers.x-should-retry = 'false'"})
    EXPECT_EQ(retrying(keys), "fail") << keys;
  for (const char* keys :
       {"status = 408", "status = 409", "status = 425", "status = 429", "status = 403, permanent = false",
        "status = 421", "status = 403, retry_after = '1s'", "status = 413, retry_after = '1s'",
        "status = 400, headers.x-should-retry = 'true'"}) {
    EXPECT_EQ(retrying(keys), "skip") << keys;
  }
}

TEST(StopsOnPermanent, AllowsNewCredentials) {
  const auto with = [](const char* token) { return Send{get, {.headers = {{"Authorization", token}}}}; };
  const auto* toml = "fault = { kind = 'status', status = 401, first = 1 }";
  EXPECT_EQ(status("stops_on_permanent", toml, {with("Bearer old"), with("Bearer new")}), "pass");
  EXPECT_EQ(status("stops_on_permanent", toml, {with("Bearer old"), with("Bearer old")}), "fail");
}

TEST(Corrections, InAnEndlessSeriesBreakTheAttemptLimit) {
  std::vector<Move> moves;
  for (const char* token : {"a", "b", "c", "d", "e"})
    moves.emplace_back(Send{get, {.headers = {{"Authorization", token}}}});
  EXPECT_EQ(
      status("attempt_limit", "fault = { kind = 'status', status = 401 }\nexpect.retry.attempts = 3", moves),
      "fail");
}

TEST(Corrections, AreNotRetries) {
  const auto with = [](const char* name, const char* value) {
    return Send{"PUT /a", {"doc", {{name, value}}}};
  };
  const auto refused = [](const std::string& code) {
    return "fault = [{ kind = 'status', first = 1, status = " + code +
           " }, { kind = 'status', first = 3 }]\n"
           "expect.retry = { attempts = 3, base = '1s', factor = 2, jitter = 'none' }";
  };
  for (const auto& [code, header] :
       {std::pair{"401", "Authorization"}, {"403", "X-JWT"}, {"412", "If-Match"}}) {
    const Send renewed = with(header, "new");
    EXPECT_EQ(failed_in(play(refused(code), {with(header, "old"), renewed, 1s, renewed, 2s, renewed})), "")
        << header;
  }
  EXPECT_EQ(status("stops_on_permanent", refused("400"),
                   {with("Authorization", "old"), with("Authorization", "new")}),
            "fail");
  EXPECT_EQ(status("stops_on_permanent", refused("401"), {with("X-Attempt", "1"), with("X-Attempt", "2")}),
            "fail");
}

TEST(Honest, AllowsGivingUpTheYoungerOfTwoTwins) {
  Wire wire("route.api.a = { request = 'GET /a', latency = '3s' }");
  wire.send_aside(get);
  wire.wait(1s);
  wire.send(get, {.patience = 2500ms});
  EXPECT_EQ(check_named(wire.judge(), "honest").status, Status::pass);
}

TEST(SameRequest, FailsARetryThatLostItsBody) {
  const Send whole{"POST /a", {R"({"a": 1, "b": 2})"}};
  EXPECT_EQ(status("same_request", down, {whole, whole}), "pass");
  EXPECT_EQ(status("same_request", down, {whole, Send{"POST /a", {R"({"a": 1)"}}}), "fail");
  EXPECT_EQ(status("same_request", down, {Send{"POST /a", {"user=12"}}, Send{"POST /a", {"user=1"}}}),
            "skip");
  EXPECT_EQ(status("same_request", down, {whole, "POST /a"}), "fail");
}

/// One call a second, of which those marked x reach the upstream.
std::string_view breaker_on(std::string_view calls, const std::string& fault = "kind = 'status'",
                            const std::string& probes = ", probes = 1") {
  std::vector<Move> moves;
  for (const char call : calls) {
    if (call == 'x') moves.emplace_back(get);
    moves.insert(moves.end(), {fails, 1s});
  }
  return status("breaker",
                "fault = { " + fault + " }\nexpect.breaker = { after = 2, cooldown = '3s'" + probes + " }",
                moves);
}

TEST(Breaker, MustOpenProbeAndClose) {
  EXPECT_EQ(breaker_on("xx..x..x..x"), "pass");
  EXPECT_EQ(breaker_on("xxxx"), "fail");
  EXPECT_EQ(breaker_on("xx..x.x"), "fail");
  EXPECT_EQ(breaker_on("xx.....x"), "pass");
  EXPECT_EQ(breaker_on("xx......"), "fail");
  EXPECT_EQ(breaker_on("xx..x......x"), "fail");
  EXPECT_EQ(breaker_on("xx..xxxx", "kind = 'status', first = 2"), "pass");
  EXPECT_EQ(breaker_on("xxxx", "kind = 'status'", ""), "fail");
  EXPECT_EQ(breaker_on("xx..x..x", "kind = 'status'", ""), "pass");
}

TEST(Breaker, IsNotExpectedToOpenOnScatteredOrPermanentErrors) {
  EXPECT_EQ(breaker_on("xxxxxx", "kind = 'status', every = 2"), "skip");
  EXPECT_EQ(breaker_on("xxxxxx", "kind = 'status', status = 400"), "pass");
}

TEST(Breaker, MustNotOpenOnPermanentErrors) {
  EXPECT_EQ(breaker_on("xx..x..x", "kind = 'status', status = 400"), "fail");
}

TEST(Breaker, ThatOpensByRateWaitsForEnoughCalls) {
  const auto by_rate = [](std::string_view calls) {
    std::vector<Move> moves;
    for (const char call : calls) {
      if (call == 'x') moves.emplace_back(get);
      moves.insert(moves.end(), {fails, 1s});
    }
    return status("breaker",
                  "fault.kind = 'status'\nexpect.breaker = { ratio = 0.5, window = '60s', min_calls = 4, "
                  "cooldown = '3s', probes = 1 }",
                  moves);
  };
  EXPECT_EQ(by_rate("xxxx..x..x"), "pass");
  EXPECT_EQ(by_rate("xxxxxxx"), "fail");
}

}  // namespace
}  // namespace brownout
