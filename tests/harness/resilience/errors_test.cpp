#include <boost/asio/ssl/error.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/system/result.hpp>

#include "tests/harness/resilience/rig.hpp"

namespace brownout::resilience::test {
namespace {

TEST(Errors, BothDriversKnowAsiosAndBeastsCodes) {
  using HttpError = boost::beast::http::error;
  const std::vector<std::pair<boost::system::error_code, std::string>> codes{
      {HttpError::end_of_stream, "connection"},
      {HttpError::partial_message, "connection"},
      {HttpError::bad_line_ending, "invalid_reply"},
      {HttpError::bad_obs_fold, "invalid_reply"},
      {HttpError::body_limit, "exception"},
      {boost::beast::error::timeout, "timeout"},
      {asio::ssl::error::stream_truncated, "connection"},
      {asio::error::connection_reset, "connection"},
      {asio::error::eof, "connection"},
      {asio::error::host_not_found_try_again, "connection"},
      {asio::error::already_open, "exception"}};
  Rig rig;
  for (const auto& [code, type] : codes) {
    const auto fail = [thrown = code] { throw boost::system::system_error(thrown); };
    for (const Error& error : {run(Policy(), read(fail), rig.context).error(),
                               rig.finish(async_run(Policy(), read(fail), rig.context)).error()}) {
      EXPECT_EQ(std::pair(error.type, error.attempts), std::pair(type, type == "exception" ? 1 : 3)) << code;
    }
  }
}

asio::awaitable<std::optional<Error>> status_soon(int status) { co_return http_error(status); }

TEST(Errors, ThatAreReturnedAsAnOptionalAreFailures) {
  Rig rig;
  for (const int status : {200, 503, 0}) {
    EXPECT_EQ(run(Policy(), read([status] { return http_error(status); }), rig.context).ok(), status == 200);
    EXPECT_EQ(
        rig.finish(async_run(Policy(), read([status] { return status_soon(status); }), rig.context)).ok(),
        status == 200);
  }
}

TEST(Errors, ThatAreReturnedAsCodesAreFailures) {
  Rig rig;
  const auto attempts = [&rig](auto returned) {
    const auto result = run(Policy(), read([returned] { return returned; }), rig.context);
    return result ? 0 : result.error().attempts;
  };
  const boost::system::error_code reset = asio::error::connection_reset;
  EXPECT_EQ(attempts(std::make_error_code(std::errc::connection_reset)), 3);
  EXPECT_EQ(attempts(std::errc::permission_denied), 1);
  EXPECT_EQ(attempts(reset), 3);
  EXPECT_EQ(attempts(std::tuple(reset, 0)), 3);
  EXPECT_EQ(attempts(boost::system::result<int>(reset)), 3);
  EXPECT_EQ(attempts(std::error_code()) + attempts(std::errc()) + attempts(std::tuple(std::error_code(), 7)) +
                attempts(boost::system::result<int>(7)),
            0);
  int state = 0;
  const auto step = keyed_write([reset](int&) { return reset; });
  EXPECT_FALSE(rig.finish(Pipeline<int, Asio>().required(Policy::once("a"), step).run(state)).ok());
}

TEST(Errors, AreNamedInAnyCaseAndAMisspeltNameIsRefused) {
  for (const char* name : {"5XX", "50x", "Transient"}) EXPECT_TRUE(covers({.on = {name}}, busy())) << name;
  EXPECT_FALSE(covers({.on = {"51x"}}, busy()));
  EXPECT_TRUE(covers({.on = {"invalid"}}, Error::invalid_reply("")));
  const Policy both(
      {.retry = {.on = {"5XX", "429"}, .when = [](const Error& error) { return error.type == "mine"; }}});
  for (const Error& error : {busy(), Error::permanent("mine", ""), lost()})
    EXPECT_EQ(covers(both.options().retry, error), error.type != "connection");
  for (const char* name : {"timout", "5x", "600"}) {
    EXPECT_THAT([name] { Policy({.retry = {.on = {name}}}); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(name)));
  }
}

TEST(Errors, ThatHadNoEffectAreRetriedOnAWrite) {
  Rig rig;
  rig.effect = Effect::unkeyed_write;
  EXPECT_EQ(rig.call<Blocking>(Policy(), {{Error::not_applied("deadlock", "")}}).error().attempts, 3);
  EXPECT_EQ(rig.call<Blocking>(Policy(), {{Error::transient("deadlock", "")}}).error().attempts, 1);
}

TEST(Errors, ShowTheirExceptionsClassInEvents) {
  Rig rig;
  EXPECT_FALSE(run(Policy::once("a"), read([] { throw std::range_error("far"); }), rig.context));
  EXPECT_EQ(rig.events.at(0).exception, "");
  EXPECT_THAT(to_json(rig.events.at(1)), HasSubstr(R"("exception":"std::range_error")"));
}

TEST(Errors, OfARepliesHintsAndCodes) {
  using enum ErrorKind;
  const auto of = [](int status, HttpHeaders headers, std::string body = {}) {
    const Error error =
        reply_error({status, std::move(headers), std::move(body)}, Date(2'000'000'000s)).value();
    return std::pair(error.kind, error.retry_after.value_or(-1s));
  };
  using Meaning = std::pair<ErrorKind, Duration>;
  EXPECT_EQ(of(403, {{"retry-after", "3"}}), Meaning(throttled, 3s));
  EXPECT_EQ(of(403, {{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", "2000000009"}}),
            Meaning(throttled, 9s));
  EXPECT_EQ(of(403, {{"X-RateLimit-Remaining", "7"}, {"X-RateLimit-Reset", "2000000009"}}),
            Meaning(permanent, -1s));
  EXPECT_EQ(of(403, {{"X-RateLimit-Reset", "2000000009"}}), Meaning(permanent, -1s));
  EXPECT_EQ(of(401, {{"X-RateLimit-Reset", "2000000009"}}), Meaning(permanent, -1s));
  EXPECT_EQ(of(404, {{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", "9"}}), Meaning(permanent, -1s));
  EXPECT_EQ(of(400, {}, R"({"__type": "com.amazonaws.kinesis#LimitExceededException"})"),
            Meaning(throttled, -1s));
  EXPECT_EQ(of(400, {{"x-amzn-ErrorType", "PriorRequestNotComplete:http://a.test/"}}),
            Meaning(throttled, -1s));
  EXPECT_EQ(of(400, {}, "<Error><Code>RequestTimeout</Code></Error>"), Meaning(transient, -1s));
  EXPECT_EQ(of(400, {}, R"({"__type":"ValidationException","message":"Throttling is no name"})"),
            Meaning(permanent, -1s));
  EXPECT_FALSE(reply_error({503, {}, "<Error><Code>SlowDown</Code></Error>"}).value().maybe_applied);
  EXPECT_TRUE(reply_error({503, {{"X-RateLimit-Reset", "9"}}}).value().maybe_applied);
  EXPECT_EQ(of(429, {{"RateLimit-Reset", "4"}}), Meaning(throttled, 4s));
  EXPECT_EQ(of(500, {{"x-amz-retry-after", "1500"}}), Meaning(transient, 1500ms));
  EXPECT_EQ(of(500, {{"Stripe-Should-Retry", "False"}}), Meaning(permanent, -1s));
  EXPECT_EQ(of(400, {}, R"({"__type":"ThrottlingException"})"), Meaning(throttled, -1s));
  EXPECT_EQ(of(429, {}, R"({"error":{"type":"insufficient_quota"}})"), Meaning(permanent, -1s));
  EXPECT_EQ(of(307, {}), Meaning(permanent, -1s));
  EXPECT_FALSE(reply_error({200}));
}

}  // namespace
}  // namespace brownout::resilience::test
