#include <gmock/gmock.h>

#include "tests/support/wire.hpp"

namespace brownout {
namespace {

using testing::HasSubstr;

TEST(Routes, TheMostSpecificPathWinsAndThenTheMostConditions) {
  Wire wire(R"([route.api]
    rest = { request = "* /**", body = "rest" }
    any = { request = "* /items/{id}", body = "any" }
    one = { request = "GET /items/{id}", body = "one {{path.id}}" }
    new = { request = "GET /items/new", body = "new" }
    gold = { request = "GET /items/{id}", match = { header = { X-Tier = "gold" } }, body = "gold" }
    both = { request = "GET /items/{id}", match = { header = { X-Tier = "gold" }, query = { v = 2 } }, body = "both" }
    json = { request = "POST /q", match = { json = { a = { b = 1 } }, body_contains = "find" }, body = "json" }
    form = { request = "POST /q", match = { form = { a = "b c" } }, body = "form" })");
  const Sent gold{.headers = {{"x-tier", "gold"}}};
  EXPECT_EQ(wire.send("GET /items/new", gold).body, "new");
  EXPECT_EQ(wire.send("GET /items/a%2Fb").body, "one a/b");
  EXPECT_EQ(wire.send("PUT /items/7").body, "any");
  EXPECT_EQ(wire.send("GET /items/7", gold).body, "gold");
  EXPECT_EQ(wire.send("GET /items/7?v=2&w=[%]", gold).body, "both");
  EXPECT_EQ(wire.send("GET /items/7/parts").body, "rest");
  EXPECT_EQ(wire.send("POST /q", {R"({"a":{"b":1.0,"c":"find"}})"}).body, "json");
  EXPECT_EQ(wire.send("POST /q", {R"({"a":{"b":2,"c":"find"}})"}).body, "rest");
  EXPECT_EQ(wire.send("POST /q", {"a=b+c"}).body, "form");
}

TEST(Routes, ATieIsAnError) {
  Wire wire(R"(route.api.a = { request = "GET /", match = { query = { a = 1 } } }
               route.api.b = { request = "GET /", match = { query = { b = 1 } } })");
  wire.send("GET /?a=1&b=1");
  const auto result = wire.judge();
  EXPECT_EQ(result.verdict, Verdict::error);
  EXPECT_THAT(result.reasons.at(0), HasSubstr("api.a and api.b"));
}

TEST(Routes, AMissGets404AndAWarningThatNamesTheNearest) {
  Wire wire(travel);
  EXPECT_EQ(wire.send("shop DELETE /bb/7").status, 404);
  EXPECT_THAT(wire.judge().warnings, testing::ElementsAre(HasSubstr("shop.cancel")));
}

TEST(Routes, ValuesAreEscapedForTheirPlace) {
  Wire wire(
      R"(route.api.a = { request = "POST /a", json = { said = "{{json.text}} in call {{call}}" }, headers = { X-Said = "{{json.text}}" } })");
  const Got got = wire.send("POST /a", {R"({"text":"\"a\"\r\nEvil: {{id}}"})"});
  EXPECT_EQ(got.body, R"({"said":"\"a\"\r\nEvil: {{id}} in call 1"})");
  EXPECT_EQ(find_header(got.headers, "X-Said"), R"("a"%0D%0AEvil: {{id}})");
  EXPECT_EQ(find_header(got.headers, "Evil"), std::nullopt);
}

TEST(Routes, RepliesMoveOnWithEachGoodAttemptAndStartAgainInEachCall) {
  Wire wire(
      R"(route.api.job = { request = "GET /job", replies = [{ body = "a", status = 202 }, { body = "b" }, { body = "c" }] }
               fault = { kind = "truncate", nth = 2 })");
  std::string seen;
  for (int i = 0; i < 5; ++i) seen += wire.send("GET /job").body;
  wire.end_call(Outcome::success);
  EXPECT_EQ(seen + wire.send("GET /job").body, "abcca");
}

TEST(Routes, AnUpstreamWithoutAnyCountsPostAndPatchAsEffects) {
  Wire wire("");
  for (const char* request : {"GET /a", "POST /a", "PUT /a", "PATCH /a", "DELETE /a"}) {
    EXPECT_EQ(wire.send(request).body, R"({"ok":true,"value":"Hello world"})");
  }
  EXPECT_THAT(
      wire.judge().history.runs[0].effects,
      testing::ElementsAre(testing::Field(&Effect::exchange, 2), testing::Field(&Effect::exchange, 4)));
}

TEST(Replies, KeepDecimalsAsTheyAreWritten) {
  Wire wire(
      R"(route.api.add = { request = "POST /a", effect = true, json = { id = 1, prices = [19.99, 10.0, 0.3] } }
               route.api.all = { request = "GET /a", lists = "api.add" })");
  const std::string item = R"({"id":1,"prices":[19.99,10.0,0.3]})";
  EXPECT_EQ(wire.send("POST /a").body, item);
  EXPECT_EQ(wire.send("GET /a").body, "[" + item + "]");
}

TEST(Routes, FormsNestWithBrackets) {
  Wire wire(R"(route.api.a = { request = "POST /a", body = "{{form.metadata.order}}" })");
  EXPECT_EQ(wire.send("POST /a", {"amount=5&metadata%5Border%5D=A-17"}).body, "A-17");
}

}  // namespace
}  // namespace brownout
