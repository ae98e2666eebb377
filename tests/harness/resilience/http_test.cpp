#include "tests/harness/resilience/adapters.hpp"

// Requests, replies and writes.
namespace brownout::resilience::test {
namespace {

std::string key_in(const std::string& request) {
  const std::size_t start = request.find("Idempotency-Key: ");
  return start == std::string::npos ? "" : request.substr(start + 17, request.find('\r', start) - start - 17);
}

TYPED_TEST(Adapters, AReadIsRetriedAndHasNoKey) {
  const HttpReply reply = this->send({{reply_of(503)},
                                      {"garbage\r\n\r\n"},
                                      {"HTTP/1.1 100 Continue\r\nA: b\r\n\r\n" + reply_of(200)}},
                                     {.url = "?a=1#b", .headers = {{"X-Note", "a; b"}}})
                              .value();
  EXPECT_EQ(std::tuple(reply.status, reply.header("content-type"), reply.header("A"), reply.body),
            std::tuple(200, "application/json", "", "{}"));
  ASSERT_THAT(this->requests, SizeIs(3));
  EXPECT_THAT(this->requests[2],
              testing::AllOf(testing::StartsWith("GET /?a=1 HTTP/1.1\r\n"), HasSubstr("X-Note: a; b\r\n"),
                             Not(HasSubstr("Idempotency"))));
}

TYPED_TEST(Adapters, AReplyCutAtAnyByteIsNoReply) {
  this->policy = Policy::once("a");
  for (const std::string& whole :
       {reply_of(200, "hello", "text/plain"),
        std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"),
        std::string("HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{\"a\":[\"}\\\"\"]}")}) {
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      // The last chunk has come by then, and libcurl does without the line feed that follows.
      if (whole.substr(0, size).ends_with("\n0\r\n\r")) continue;
      const Result<HttpReply> result = this->send({{whole.substr(0, size)}});
      EXPECT_EQ(result ? "whole" : name_of(result.error().kind), size == whole.size() ? "whole" : "transient")
          << whole.substr(0, size);
    }
  }
}

TYPED_TEST(Adapters, ABodyIsHeldToWhatWasAskedFor) {
  const std::string page = reply_of(200, "<p>", "text/html");
  EXPECT_TRUE(this->send({{page}}));
  EXPECT_EQ(this->send({{page}}, {.headers = {{"Accept", "application/json"}}}).error().type,
            "invalid_reply");
  EXPECT_EQ(this->send({{page}}, {.check = [](const HttpReply&) { return Error::invalid_reply("no"); }})
                .error()
                .attempts,
            3);
  EXPECT_EQ(this->send({{page}}, {.longest_reply = 2}).error().type, "too_long");
  EXPECT_TRUE(this->send({{page}}, {.longest_reply = 3}));
  EXPECT_TRUE(this->send({{page.substr(0, page.size() - 3)}}, {.method = "HEAD"}));
  EXPECT_EQ(this->send({{reply_of(404, "[1]")}}).error().reply->body, "[1]");
  EXPECT_TRUE(this->send({{reply_of(404)}}, {.also_ok = {404}}));
}

TYPED_TEST(Adapters, LongBodiesGoBothWaysButALongHeadDoesNot) {
  const std::string body(0x40000, 'x');
  const std::string chunked =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n40000\r\n" + body + "\r\n0\r\n\r\n";
  EXPECT_TRUE(this->send({{chunked}}, {.method = "PUT", .body = body}).value().body == body);
  EXPECT_TRUE(this->requests.at(0).ends_with("\r\n\r\n" + body));
  EXPECT_EQ(this->send({{"HTTP/1.1 204 OK\r\nX: " + body.substr(0, 70'000) + "\r\n\r\n"}}).error().type,
            "too_long");
}

TYPED_TEST(Adapters, TheTimeoutHoldsToTheLastByte) {
  this->policy = Policy({.retry = exact(1), .timeout = 30ms});
  const std::string whole = reply_of(200);
  EXPECT_EQ(this->send({{whole.substr(0, whole.size() - 1), ScriptedServer::stays}}).error().type, "timeout");
}

TYPED_TEST(Adapters, AWriteKeepsOneKeyAndIsRepeatedInDoubtOnlyIfKeysAreHonoured) {
  EXPECT_EQ(this->send({{reply_of(503)}, {reply_of(201)}}, {.method = "POST"}).error().attempts, 1);
  const std::vector<ScriptedServer::Turn> script{{reply_of(429)}, {""}, {reply_of(201)}};
  EXPECT_TRUE(this->send(script, {.method = "POST", .body = "{}"}).error().maybe_applied);
  EXPECT_THAT(this->requests, ElementsAre(testing::EndsWith("\r\n\r\n{}"), this->requests.at(0)));
  EXPECT_FALSE(this->send(script, {.method = "POST", .headers = {{"Idempotency-Key", "mine"}}}));
  EXPECT_TRUE(this->send(script, {.method = "POST", .deduplicated = true}));
  EXPECT_THAT(key_in(this->requests.at(0)), SizeIs(32));
  EXPECT_EQ(this->requests.at(2), this->requests.at(0));
  EXPECT_TRUE(this->send(
      script, {.method = "PATCH", .headers = {{"Idempotency-Key", "mine"}}, .deduplicated = true}));
  EXPECT_EQ(key_in(this->requests.at(2)), "mine");
  EXPECT_TRUE(this->send(script, {.method = "PUT"}));
  EXPECT_FALSE(this->send(script, {.idempotent = false}));
}

TYPED_TEST(Adapters, AWriteThatFoundNoServerIsRetried) {
  // A socket that is bound and does not listen keeps its port, and refuses.
  asio::io_context io;
  const asio::ip::tcp::socket deaf(io, {asio::ip::address_v4::loopback(), 0});
  const std::string url =
      "http://127.0.0.1:" + std::to_string(deaf.local_endpoint().port()) + "/?token=hunter2";
  const Error error = this->finish(this->start(this->policy, {.method = "POST", .url = url})).error();
  EXPECT_EQ(std::tuple(error.type, error.attempts, error.maybe_applied), std::tuple("connection", 3, false));
  EXPECT_THAT(describe(error), Not(HasSubstr("hunter2")));
}

TYPED_TEST(Adapters, InAPipelineAStepSendsItsKeyAndItsUndoAnother) {
  const ScriptedServer server({{""}});
  const auto post = [&](int&, const Attempt& attempt) {
    return this->start(attempt, {.method = "POST", .url = server.url()});
  };
  const Policy twice({.name = "a", .retry = {.attempts = 2, .base = 0s}});
  int state = 0;
  EXPECT_FALSE(this->finish(Pipeline<int, TypeParam>()
                                .required(twice, keyed_write(post))
                                .undo(twice, post)
                                .run(state, {.key = "k"}))
                   .ok());
  std::vector<std::string> keys = server.requests();
  std::ranges::transform(keys, keys.begin(), key_in);
  EXPECT_THAT(keys, ElementsAre("k-1", "k-1", "k-1-undo", "k-1-undo"));
}

TYPED_TEST(Adapters, NoOuterPolicyRepeatsAWriteThatIsNotDeduplicated) {
  const Retry at_once{.base = 0s};
  const std::vector<std::pair<Policy, ScriptedServer::Then>> outers{
      {Policy({.retry = at_once, .timeout = 50ms}), ScriptedServer::stays},
      {Policy({.retry = at_once, .timeout = 50ms, .hedge = Hedge{0s, 2}}), ScriptedServer::stays},
      {Policy({.retry = {.base = 0s, .on = {"connection", "permanent"}}}), ScriptedServer::closes}};
  for (const auto& [outer, then] : outers) {
    for (const Effect said : {Effect::read, Effect::keyed_write, Effect::unkeyed_write}) {
      const ScriptedServer server({{"", then}, {reply_of(201)}});
      const HttpRequest pay{.method = "POST", .url = server.url(), .deduplicated = false};
      EXPECT_FALSE(this->send_under(outer, said, pay));
      EXPECT_LE(server.requests().size(), 1U);
    }
  }
  const ScriptedServer server({{""}, {reply_of(201)}});
  EXPECT_TRUE(this->send_under(this->policy, Effect::keyed_write, {.method = "POST", .url = server.url()}));
  EXPECT_THAT(server.requests(), ElementsAre(HasSubstr("Idempotency-Key"), server.requests().at(0)));
}

TYPED_TEST(Adapters, ABadRequestIsRefusedWithoutShowingItsSecrets) {
  const auto expect_refusal = [](const Error& error, const char* words) {
    EXPECT_EQ(error.type, "invalid_request");
    EXPECT_THAT(describe(error), testing::AllOf(HasSubstr(words), Not(HasSubstr("hunter2"))));
  };
  const auto refuses = [&](const HttpRequest& request, const char* words) {
    expect_refusal(this->send({{reply_of(200)}}, request).error(), words);
    EXPECT_THAT(this->requests, IsEmpty());
  };
  refuses({.headers = {{"Authorization", "hunter2\r\nX: y"}}}, "header Authorization");
  refuses({.headers = {{"X: hunter2", ""}}}, "name");
  refuses({.headers = {{"content-length", "1"}}}, "Content-Length");
  refuses({.headers = {{"X", std::string(64 << 10, 'x')}}}, "64 KiB");
  refuses({.method = "GET /hunter2"}, "method");
  refuses({.url = "/a hunter2"}, "percent-encode");
  refuses({.url = "hunter2@127.0.0.1"}, "password");
  refuses({.url = "99"}, "port");
  refuses({.key_file = "a.pem"}, "cert_file");
  refuses({.proxy = "http://me:hunter2@a b"}, "the proxy");
  refuses({.connect_timeout = 0s}, "connect_timeout");
  refuses({.most_redirects = 101}, "most_redirects");
  expect_refusal(this->finish(this->start(this->policy, {.url = "hunter2"})).error(), "http://");
}

}  // namespace
}  // namespace brownout::resilience::test
