#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/base/json_path.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

using testing::HasSubstr;

std::string pattern_of(const std::string& triggers, std::uint64_t seed = 0, int requests = 6) {
  Wire wire("[[fault]]\nkind = 'status'\n" + triggers, seed);
  std::string pattern;
  for (int i = 0; i < requests; ++i) {
    pattern += wire.send("GET /a").status == 503 ? "x" : ".";
    wire.wait(1s);
    if (i == 2) wire.end_call(Outcome::success);
  }
  return pattern;
}

TEST(Triggers, PickTheirRequests) {
  EXPECT_EQ(pattern_of(""), "xxxxxx");
  EXPECT_EQ(pattern_of("first = 2"), "xx....");
  EXPECT_EQ(pattern_of("nth = [2, 5]"), ".x..x.");
  EXPECT_EQ(pattern_of("every = 3"), "..x..x");
  EXPECT_EQ(pattern_of("from = '1s'\nuntil = '4s'"), ".xxx..");
  EXPECT_EQ(pattern_of("every = 2\nfirst = 4"), ".x.x..");
  EXPECT_EQ(pattern_of("first = 1\ncount = 'call'"), "x..x..");
  EXPECT_EQ(pattern_of("first = 1\ncount = 'chain'"), "x.xx.x");
  EXPECT_EQ(pattern_of("chain = 2"), ".xx...");
}

TEST(Triggers, ChanceFollowsTheSeed) {
  const auto drawn = pattern_of("probability = 0.2", 1, 500);
  EXPECT_EQ(drawn, pattern_of("probability = 0.2", 1, 500));
  EXPECT_NE(drawn, pattern_of("probability = 0.2", 2, 500));
  EXPECT_NEAR(static_cast<double>(std::ranges::count(drawn, 'x')), 100, 30);
}

TEST(Triggers, TheFirstFaultWinsAndAllCount) {
  Wire wire(
      "fault = [{ kind = 'status', status = 500, nth = 2 }, { kind = 'status', status = 502, first = 3 }]");
  std::vector<int> statuses(4);
  std::ranges::generate(statuses, [&] { return wire.send("GET /a").status; });
  EXPECT_THAT(statuses, testing::ElementsAre(502, 500, 502, 200));
}

TEST(Triggers, AWindowCountsFromTheFirstRequestUnlessConnectionsAreRefused) {
  Wire late("fault = { kind = 'status', until = '2s' }");
  late.wait(1min);
  EXPECT_EQ(late.send("GET /a").status, 503);
  Wire refusing("fault = { kind = 'refuse', until = '2s' }");
  EXPECT_EQ(refusing.send("GET /a").status, 0);
  refusing.wait(2s);
  EXPECT_EQ(refusing.send("GET /a").status, 200);
}

Got under(const std::string& fault, const Sent& sent = {}) {
  return Wire("fault = { " + fault + " }").send("GET /a", sent);
}

TEST(Faults, RetryAfterHasEverySpelling) {
  const Pairs spellings{{"seconds", "2"},
                        {"date", "Wed, 01 Jan 2025 00:00:02 GMT"},
                        {"rfc850", "Wednesday, 01-Jan-25 00:00:02 GMT"},
                        {"asctime", "Wed Jan  1 00:00:02 2025"},
                        {"ms", "1500"}};
  for (const auto& [spelling, value] : spellings) {
    Wire wire("fault = { kind = 'status', retry_after = '1.5s', retry_after_as = '" + spelling + "' }");
    EXPECT_EQ(find_header(wire.send("GET /a").headers, spelling == "ms" ? "retry-after-ms" : "Retry-After"),
              value);
    EXPECT_EQ(wire.judge().history.runs[0].exchanges[0].retry_at, spelling == "ms" ? 1500ms : 2s) << spelling;
  }
}

TEST(Faults, ARateLimitTellsTheTruth) {
  Wire wire("fault = { kind = 'rate_limit', limit = 2, per = '10s' }");
  for (int window = 0; window < 4; ++window) {
    EXPECT_EQ(wire.send("GET /a").status, 200);
    EXPECT_EQ(wire.send("GET /a").status, 200);
    wire.wait(3s);
    const Got refused = wire.send("GET /a");
    EXPECT_EQ(refused.status, 429);
    EXPECT_EQ(find_header(refused.headers, "Retry-After"), "7");
    wire.wait(7s);
  }
}

TEST(Faults, SlowRepliesAreWholeAndOnTime) {
  for (const char* fault : {"kind = 'delay', delay = '3s'", "kind = 'drip', over = '3s'"}) {
    const Got got = under(fault);
    EXPECT_TRUE(got.whole);
    EXPECT_EQ(got.body, R"({"ok":true,"value":"Hello world"})");
    EXPECT_EQ(got.took, 3s);
  }
  EXPECT_THAT(under("kind = 'delay', delay = ['1s', '2s']").took,
              testing::AllOf(testing::Gt(1s), testing::Lt(2s)));
  EXPECT_EQ(under("kind = 'drip', over = '33s'", {.patience = 5500ms}).body, R"({"ok")");
}

TEST(Faults, HangsAndCutsLeaveTheReplyIncomplete) {
  EXPECT_EQ(under("kind = 'hang'").status, 0);
  const Got at_body = under("kind = 'hang', at = 'body'");
  EXPECT_EQ(std::tie(at_body.status, at_body.body, at_body.took), std::tuple(200, "", 1h));
  const Got cut = under("kind = 'truncate', keep = 0.25");
  EXPECT_EQ(std::tie(cut.body, cut.whole), std::tuple(R"({"ok":tr)", false));
  const auto raw = [](const std::string& kind) {
    return Wire("fault.kind = '" + kind + "'").send_raw({"GET / HTTP/1.1\r\n\r\n"});
  };
  EXPECT_EQ(raw("reset"), "<RST>");
  EXPECT_EQ(raw("close"), "<FIN>");
  EXPECT_THAT(raw("garbage"), testing::Not(testing::StartsWith("HTTP")));
}

TEST(Faults, MalformedJsonIsWellFramedAndDoesNotParse) {
  for (const std::string how : {"cut", "html", "empty", "trailing", "bad_utf8"}) {
    for (const std::string reply : {"json = 123456", "json = { name = 'é' }", "status = 204"}) {
      const Got got =
          Wire(fmt::format(
                   "[route.api.a]\nrequest = 'GET /a'\n{}\n[fault]\nkind = 'malformed_json'\nhow = '{}'",
                   reply, how))
              .send("GET /a");
      EXPECT_EQ(std::tie(got.status, got.whole), std::tuple(200, true));
      EXPECT_FALSE(parse_json(got.body)) << how << ": " << got.body;
    }
  }
}

TEST(Faults, WrongJsonChangesTheShape) {
  Wire wire(R"(route.api.a = { request = "GET /a", json = { a = 1, b = { c = 2, d = 3 }, e = 4, f = 5 } }
               fault = { kind = "wrong_json", drop = "a", null = ["b.c"], retype = "e", rename = { f = "g" } })");
  EXPECT_EQ(wire.send("GET /a").body, R"({"b":{"c":null,"d":3},"e":"4","g":5})");
  EXPECT_THAT(under("kind = 'wrong_json'").body, testing::StartsWith(R"({"unexpected":)"));
}

TEST(Faults, AStreamIsCutInFourWays) {
  const auto cut = [](const std::string& keys) {
    return Wire(
               "route.api.a = { request = 'GET /a', events = ['one', { event = 'n', data = { n = 2 } }, "
               "'three'] }\nfault = { kind = 'stream_cut', " +
               keys + " }")
        .send("GET /a");
  };
  EXPECT_EQ(cut("after = 2").body, "data: one\n\nevent: n\ndata: {\"n\":2}\n\n");
  EXPECT_EQ(cut("after = 9").body, cut("after = 2").body);
  EXPECT_TRUE(cut("how = 'clean'").whole);
  EXPECT_FALSE(cut("how = 'reset'").whole);
  EXPECT_EQ(cut("how = 'hang'").took, 1h);
  EXPECT_THAT(cut("how = 'error'").body, testing::StartsWith("data: one\n\nevent: error\n"));
}

TEST(Faults, OneThatNeverFiresLeavesTheScenarioInconclusive) {
  for (const auto& [keys, verdict] :
       {std::pair{"", Verdict::inconclusive}, std::pair{", optional = true", Verdict::pass}}) {
    Wire wire(std::string("fault = { kind = 'stream_cut'") + keys + " }");
    wire.send("GET /a");
    EXPECT_EQ(wire.judge().verdict, verdict);
  }
}

TEST(Faults, AnApiHasItsOwnErrors) {
  const auto error = [](const std::string& api, const std::string& path, const std::string& name) {
    const Got got =
        Wire("upstream.llm.api = '" + api + "'\nfault = { kind = 'status', error = '" + name + "' }")
            .send("POST " + path, {"{}"});
    return std::to_string(got.status) + got.body;
  };
  EXPECT_THAT(error("openai", "/v1/responses", "quota"), testing::ContainsRegex("^429.*insufficient_quota"));
  EXPECT_THAT(error("openai", "/v1/chat/completions", "context_length"),
              testing::ContainsRegex("^400.*context_length_exceeded"));
  EXPECT_THAT(error("anthropic", "/v1/messages", "overloaded"),
              testing::ContainsRegex("^529.*overloaded_error"));
  EXPECT_THAT(error("anthropic", "/v1/messages", "rate_limit"), HasSubstr("rate_limit_error"));
}

TEST(Faults, ASoftErrorIsInTheProtocolOfTheRequestAndCommitsNothing) {
  for (const auto& [request, mark] :
       Pairs{{R"({"query": "mutation { pay }"})", R"("errors":[)"},
             {R"({"jsonrpc": "2.0", "id": 7, "method": "pay"})", R"("error":{)"},
             {R"({"jsonrpc": "2.0", "id": 7, "method": "tools/call"})", R"("isError":true)"}}) {
    Wire wire("route.api.a = { request = 'POST /a', effect = true }\nfault.kind = 'soft_error'");
    const Got got = wire.send("POST /a", {request});
    EXPECT_EQ(got.status, 200);
    EXPECT_THAT(got.body, testing::HasSubstr(mark));
    const auto result = wire.judge();
    EXPECT_THAT(result.history.runs[0].effects, testing::IsEmpty());
    EXPECT_EQ(failed_in(result), "honest");
  }
}

TEST(Faults, BrokenJsonSparesAReplyThatIsNotJson) {
  Wire wire(R"(route.api.a = { request = "GET /a", body = "id,name" }
               route.api.b = { request = "GET /b", json = { id = 1 } }
               fault.kind = "malformed_json")");
  EXPECT_EQ(wire.send("GET /a").body, "id,name");
  EXPECT_FALSE(parse_json(wire.send("GET /b").body));
}

}  // namespace
}  // namespace brownout
