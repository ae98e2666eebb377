#include <gmock/gmock.h>

#include "tests/support/wire.hpp"

namespace brownout {
namespace {

std::string outage(const std::string& route = "") {
  return "fault = { kind = 'status' }\nroute.api.all = { request = '* /**'" + route + " }\n";
}

/// The chains of requests that are sent one after another.
std::string chains_of(const std::string& toml, const std::vector<std::pair<std::string, Sent>>& requests) {
  Wire wire(toml);
  for (const auto& [request, sent] : requests) wire.send(request, sent);
  return chains_in(wire.judge());
}

TEST(Chains, ARepeatContinuesOnlyAFailedRequest) {
  EXPECT_EQ(chains_of("fault = { kind = 'status', nth = [1, 4] }", {5, {"GET /a", {}}}), "1 1 2 3 3");
}

TEST(Chains, MethodPathQueryAndBodyTellRequestsApart) {
  EXPECT_EQ(chains_of(outage(), {{"GET /a", {}},
                                 {"GET /b", {}},
                                 {"GET /a?p=2", {}},
                                 {"DELETE /a", {}},
                                 {"GET /a", {}},
                                 {"GET /b", {}}}),
            "1 2 3 4 1 2");
  EXPECT_EQ(chains_of(outage(), {{"POST /a", {"one"}}, {"POST /a", {"two"}}, {"POST /a", {"one"}}}), "1 2 1");
}

TEST(Chains, SpellingDoesNotMatter) {
  EXPECT_EQ(chains_of(outage(), {{"GET /a%20b?x=1&y=a+b", {}}, {"GET /a%20%62?y=a%20b&x=1", {}}}), "1 1");
  EXPECT_EQ(chains_of(outage(), {{"POST /a", {R"({"a":1,"b":2})"}}, {"POST /a", {R"({ "b": 2, "a": 1 })"}}}),
            "1 1");
  const auto parts = [](const std::string& boundary) {
    return Sent{"--" + boundary + "\r\n\r\nfile\r\n--" + boundary + "--",
                {{"Content-Type", "multipart/form-data; boundary=" + boundary}}};
  };
  EXPECT_EQ(chains_of(outage(), {{"POST /a", parts("first")}, {"POST /a", parts("other")}}), "1 1");
}

TEST(Chains, ARefDecidesAlone) {
  EXPECT_EQ(
      chains_of(outage(", ref = '{{json.order}}'"), {{"POST /a", keyed("k", R"({"order":1,"t":1})")},
                                                     {"POST /a", keyed("k", R"({"order":2,"t":1})")},
                                                     {"POST /a", keyed("other", R"({"order":1,"t":2})")}}),
      "1 2 1");
}

TEST(Chains, AKeyLinksWhatTheBodyDoesNot) {
  EXPECT_EQ(chains_of(outage(), {{"POST /a", keyed("k", "t=1")},
                                 {"POST /a", keyed("\"k\"", "t=2")},
                                 {"POST /a", keyed("j", "t=3")}}),
            "1 1 2");
}

TEST(Chains, IgnoredFieldsMayChange) {
  const auto toml = outage(", ignore = ['query.ts', 'json.meta.nonce', 'form.n']");
  EXPECT_EQ(chains_of(toml, {{"GET /a?ts=1&id=1", {}}, {"GET /a?ts=2&id=1", {}}, {"GET /a?ts=2&id=2", {}}}),
            "1 1 2");
  EXPECT_EQ(
      chains_of(toml, {{"POST /a", {R"({"meta":{"nonce":10}})"}}, {"POST /a", {R"({"meta":{"nonce":1}})"}}}),
      "1 1");
  EXPECT_EQ(chains_of(toml, {{"POST /a", {"a=1&ts=1"}}, {"POST /a", {"a=1&ts=2"}}}), "1 1");
}

TEST(Chains, ABodyThatWasLostStillContinues) {
  Wire wire(outage());
  for (const char* body : {R"({"n":12345})", R"({"n":)", "", R"({"n":12345})"}) wire.send("POST /a", {body});
  const auto result = wire.judge();
  EXPECT_EQ(chains_in(result), "1 1 1 1");
  std::string lost;
  for (const auto& exchange : result.history.runs[0].exchanges) lost += exchange.lost_body ? "y" : "n";
  EXPECT_EQ(lost, "nyyn");
}

TEST(Chains, LongBodiesThatBeginAlikeAreTwoRequests) {
  const std::string start = R"({"prompt":")" + std::string(1000, 'x');
  EXPECT_EQ(chains_of(outage(), {{"POST /a", {start + R"( and more"})"}}, {"POST /a", {start + R"("})"}}}),
            "1 2");
}

TEST(Chains, ACorrectionIsNotARetry) {
  EXPECT_EQ(chains_of("fault = { kind = 'status', status = 422 }",
                      {{"POST /a", keyed("k", "seat=1")}, {"POST /a", keyed("k", "seat=2")}}),
            "1 2");
}

TEST(Chains, AFreshTimestampIsNoCorrection) {
  EXPECT_EQ(chains_of("fault = { kind = 'status', status = 400 }",
                      {{"POST /a", keyed("k", R"({"seat":1,"sent_at":1})")},
                       {"POST /a", keyed("k", R"({"seat":1,"sent_at":2})")},
                       {"POST /a", keyed("k", R"({"seat":2,"sent_at":3})")}}),
            "1 1 2");
}

TEST(Chains, AReadIsMadeAnewOnlyIfItsRetriesKeptTheirKey) {
  const auto read = [](const char* key) { return std::pair<std::string, Sent>{"GET /a", keyed(key, "")}; };
  EXPECT_EQ(chains_of(outage(), {read("a"), read("a"), read("b"), read("b")}), "1 1 2 2");
  EXPECT_EQ(chains_of(outage(), {read("a"), read("b"), read("c")}), "1 1 1");
}

TEST(Chains, AMultipartFormHasFields) {
  const auto form = [](const std::string& order, const std::string& stamp, const std::string& file) {
    const std::string part = "--x" + stamp + "\r\nContent-Disposition: form-data; name=";
    return std::pair<std::string, Sent>{
        "POST /a",
        {part + "\"order\"\r\n\r\n" + order + "\r\n" + part + "n\r\n\r\n" + stamp + "\r\n" + part +
             "\"f\"; filename=\"f\"\r\n\r\n" + file + "\r\n--x" + stamp + "--\r\n",
         {{"Content-Type", "multipart/form-data; boundary=x" + stamp}}}};
  };
  const std::vector forms{form("7", "1", "a"), form("7", "2", "a"), form("7", "3", "b"), form("8", "4", "b")};
  EXPECT_EQ(chains_of(outage(), forms), "1 2 3 4");
  EXPECT_EQ(chains_of(outage(", ignore = 'form.n'"), forms), "1 1 2 3");
  EXPECT_EQ(chains_of(outage(", ref = '{{form.order}}'"), forms), "1 1 1 2");
}

TEST(Chains, ARoutesOwnErrorIsAnAnswerUnlessItPasses) {
  EXPECT_EQ(chains_of("route.api.a = { request = 'GET /a', status = 404 }", {2, {"GET /a", {}}}), "1 2");
  EXPECT_EQ(chains_of("route.api.a = { request = 'GET /a', status = 500 }", {2, {"GET /a", {}}}), "1 1");
}

TEST(Chains, LeavingFirstIsAFailureAndWaitingIsNot) {
  const auto* slow = "route.api.a = { request = 'GET /a', latency = '2s' }";
  EXPECT_EQ(chains_of(slow, {{"GET /a", {.patience = 1s}}, {"GET /a", {}}, {"GET /a", {}}}), "1 1 2");
}

TEST(Chains, ATwinIsAHedgeOnlyWhileAFaultHoldsTheFirst) {
  for (const auto& [toml, chains] : Pairs{{"fault = { kind = 'hang', first = 1 }", "1 1"},
                                          {"route.api.a = { request = 'GET /a', latency = '2s' }", "1 2"}}) {
    Wire wire(toml);
    wire.send_aside("GET /a");
    wire.wait(1s);
    wire.send("GET /a");
    const auto result = wire.judge();
    EXPECT_EQ(chains_in(result), chains);
    EXPECT_THAT(result.gaps, testing::IsEmpty());
  }
}

TEST(Chains, EndWithTheirCall) {
  Wire wire(outage());
  wire.send("GET /a");
  wire.end_call(Outcome::failure);
  wire.send("GET /a");
  EXPECT_EQ(chains_in(wire.judge()), "1 2");
}

TEST(Chains, AChangingFieldIsNamedInAWarning) {
  Wire wire(outage());
  for (const char* request : {"GET /a?id=7&n=1", "GET /a?id=7&n=2"}) wire.send(request);
  EXPECT_THAT(wire.judge().warnings, testing::ElementsAre(testing::HasSubstr(R"(ignore = ["query.n"])")));
}

}  // namespace
}  // namespace brownout
