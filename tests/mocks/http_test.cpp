#include <gmock/gmock.h>

#include "core/secrets/secrets.hpp"
#include "mocks/limits.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const char* const echo = "route.api.echo = { request = '* /echo', body = 'got {{json.a}}' }";

TEST(Http, TheSameRequestsSplitAtEveryByteGetTheSameReplies) {
  const std::string requests =
      "POST /echo HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: "
      "chunked\r\n\r\n3\r\n{\"a\r\n4;x=y\r\n\":1}\r\n0\r\nSum: 1\r\n\r\n"
      "\r\nPUT /echo HTTP/1.1\r\nContent-Length: 7\r\n\r\n{\"a\":2}";
  Wire wire(echo);
  const std::string whole = wire.send_raw({requests});
  EXPECT_THAT(whole, testing::ContainsRegex("got 1HTTP.*got 2$"));
  for (std::size_t at = 1; at < requests.size(); ++at) {
    ASSERT_EQ(wire.send_raw({requests.substr(0, at), requests.substr(at)}), whole) << at;
  }
}

TEST(Http, HeadHasTheLengthAndNoBody) {
  EXPECT_THAT(
      Wire("route.api.a = { request = 'GET /', body = 'four' }").send_raw({"HEAD / HTTP/1.1\r\n\r\n"}),
      EndsWith("Content-Length: 4\r\n\r\n"));
}

TEST(Http, AConnectionStaysOpenUnlessTheClientSaysOtherwise) {
  Wire wire("fault.kind = 'status'");
  EXPECT_THAT(wire.send_raw({"GET / HTTP/1.1\r\n\r\n"}), Not(HasSubstr("<FIN>")));
  EXPECT_THAT(wire.send_raw({"GET / HTTP/1.1\r\nConnection: close\r\n\r\n"}), EndsWith("<FIN>"));
  EXPECT_THAT(wire.send_raw({"GET / HTTP/1.0\r\n\r\n"}), EndsWith("<FIN>"));
}

TEST(Http, ContinueIsSentBeforeTheBody) {
  EXPECT_EQ(Wire(echo).send_raw({"POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"}),
            "HTTP/1.1 100 Continue\r\n\r\n");
}

TEST(Http, WhatIsNotARequestDisturbsNothingElse) {
  Wire wire("fault = { kind = 'status', first = 1 }");
  EXPECT_THAT(wire.send_raw({"\x16\x03\x01 hello"}),
              testing::AllOf(StartsWith("HTTP/1.1 400"), EndsWith("<FIN>")));
  EXPECT_THAT(wire.send_raw({"GET / HTTP/1.1\r\nX: " + std::string(70'000, 'x')}),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(wire.send_raw({"PUT / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n"}),
              StartsWith("HTTP/1.1 413"));
  EXPECT_EQ(wire.send("GET /").status, 503);
  EXPECT_EQ(chains_in(wire.judge()), "1");
}

TEST(Http, ConnectionsPastTheLimitAreResetAndTheScenarioCannotPass) {
  Wire wire("fault.kind = 'hang'\nexpect.skip = ['honest', 'backoff']");
  for (std::size_t i = 0; i < limits::connections; ++i) wire.send_aside("GET /" + std::to_string(i));
  const Got got = wire.send("GET /one-more");
  EXPECT_EQ(std::tie(got.whole, got.took), std::tuple(false, 0s));
  EXPECT_EQ(wire.judge().verdict, Verdict::inconclusive);
}

TEST(Http, AnUploadThatIsGivenUpIsInTheHistoryAndCommitsNothing) {
  Wire wire("");
  wire.send_raw({"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"});
  const auto run = wire.judge().history.runs.at(0);
  EXPECT_EQ(run.exchanges.at(0).ending, Ending::client_left);
  EXPECT_THAT(run.effects, testing::IsEmpty());
}

}  // namespace
}  // namespace brownout
