#include <gmock/gmock.h>

#include "tests/harness/checks/play.hpp"

namespace brownout {
namespace {

Send book(const std::string& upstream, const std::string& key) { return {upstream + " POST /b", keyed(key)}; }

std::string travel_with(const std::string& fault) {
  return std::string(travel) + "fault = [" + fault + "]\n";
}

const char* const car_reply_lost = "{ on = 'cars.book', kind = 'reset', commit = true, first = 1 }";
const char* const shop_reply_lost = "{ on = 'shop.book', kind = 'reset', commit = true, first = 1 }";

TEST(NoDuplicates, FailsAWriteThatIsRepeatedAfterALostReply) {
  EXPECT_EQ(status("no_duplicates", travel_with(shop_reply_lost), {book("shop", "a"), book("shop", "a")}),
            "pass");
  EXPECT_EQ(status("no_duplicates", travel_with(shop_reply_lost), {book("shop", "a"), book("shop", "b")}),
            "fail");
  EXPECT_EQ(status("no_duplicates", travel_with(car_reply_lost), {book("cars", "a"), book("cars", "a")}),
            "fail");
}

TEST(NoDuplicates, AllowsTwoEqualWritesThatAreMeant) {
  EXPECT_EQ(status("no_duplicates", travel, {"cars POST /b", "cars POST /b"}), "pass");
  EXPECT_EQ(status("no_duplicates", travel_with(shop_reply_lost),
                   {book("shop", "a"), book("shop", "a"), book("shop", "b")}),
            "pass");
  EXPECT_EQ(status("no_duplicates", travel_with(car_reply_lost), {"cars POST /b", fails, "cars POST /b"}),
            "pass");
  EXPECT_EQ(status("no_duplicates",
                   "route.api.a = { request = 'POST /{order}', effect = true, ref = '{{path.order}}' }",
                   {"POST /7", "POST /7"}),
            "fail");
}

TEST(Rollback, CancellingAWriteOfUnknownFateAndMakingItAnewIsSound) {
  EXPECT_EQ(failed_in(play(travel_with(shop_reply_lost),
                           {book("shop", "a"), "shop DELETE /b/a", book("shop", "b")})),
            "");
}

TEST(NoOrphans, FailsAnEffectThatOutlivesItsCall) {
  EXPECT_EQ(status("no_orphans", travel, {book("shop", "a"), fails}), "fail");
  EXPECT_EQ(status("no_orphans", travel, {book("shop", "a"), "shop DELETE /b/a", fails}), "pass");
  EXPECT_EQ(status("no_orphans", travel, {book("shop", "a"), "shop DELETE /b/other", fails}), "fail");
  EXPECT_EQ(status("no_orphans", travel, {"bus POST /b", fails}), "skip");
}

TEST(NoOrphans, FailsAnEffectWhoseFallbackTookItsPlace) {
  EXPECT_EQ(status("no_orphans", travel_with(car_reply_lost), {book("cars", "a"), "bus POST /b"}), "fail");
  EXPECT_EQ(
      failed_in(play(travel_with(car_reply_lost), {book("cars", "a"), "cars DELETE /b/a", "bus POST /b"})),
      "");
  const auto second_fails = travel_with("{ on = 'cars.book', kind = 'status', nth = 2 }");
  EXPECT_EQ(failed_in(play(second_fails, {Send{"cars POST /b", {"for=ann"}},
                                          Send{"cars POST /b", {"for=bob"}}, "bus POST /b"})),
            "");
}

TEST(NoOrphans, DoesNotBlameAClientWhoseUndoCouldNotGetThrough) {
  const std::vector<Move> moves{book("shop", "a"), 1s, "shop DELETE /b/a", "shop DELETE /b/a", fails};
  EXPECT_EQ(status("no_orphans", travel_with("{ on = 'shop.cancel', kind = 'status' }"), moves), "pass");
  EXPECT_EQ(status("no_orphans", travel_with("{ on = 'shop', kind = 'refuse', from = '1s' }"), moves),
            "inconclusive");
  EXPECT_EQ(status("no_orphans", travel_with("{ on = 'shop.book', kind = 'reset', commit = '5s' }"), moves),
            "fail");
}

TEST(NoStrayUndo, FailsASuccessThatUndidItsWork) {
  EXPECT_EQ(status("no_stray_undo", travel, {book("shop", "a")}), "pass");
  EXPECT_EQ(status("no_stray_undo", travel, {book("shop", "a"), "shop DELETE /b/a"}), "fail");
  EXPECT_EQ(status("no_stray_undo", travel_with(car_reply_lost),
                   {book("cars", "a"), book("cars", "a"), "cars DELETE /b/a"}),
            "pass");
}

TEST(NoStrayUndo, AllowsTryingTheWholeJobAgain) {
  EXPECT_EQ(status("no_stray_undo", travel, {book("shop", "a"), "shop DELETE /b/a", book("shop", "b")}),
            "pass");
}

TEST(UndoOrder, IsTheReverseOfTheCommits) {
  const auto undoing = [](const char* first, const char* second) {
    return std::vector<Move>{book("shop", "a"), book("cars", "b"), first, second, fails};
  };
  EXPECT_EQ(status("undo_order", travel, undoing("cars DELETE /b/b", "shop DELETE /b/a")), "pass");
  EXPECT_EQ(status("undo_order", travel, undoing("shop DELETE /b/a", "cars DELETE /b/b")), "fail");
  EXPECT_EQ(status("undo_order", travel,
                   {book("shop", "a"), "shop DELETE /b/a", book("cars", "b"), "cars DELETE /b/b", fails}),
            "skip");
}

TEST(UndoOrder, CommitsThatOverlappedHaveNone) {
  Wire wire(travel_with("{ on = 'shop.book', kind = 'delay', delay = '2s' }"));
  wire.send_aside("shop POST /b", keyed("a"));
  wire.send("cars POST /b", keyed("b"));
  wire.wait(3s);
  for (const char* undo : {"shop DELETE /b/a", "cars DELETE /b/b"}) wire.send(undo);
  EXPECT_EQ(check_named(wire.judge(), "undo_order").status, Status::skip);
}

TEST(UndoRetried, FailsAnUndoThatIsGivenUpAtOnce) {
  const auto with = [](const std::string& keys) {
    return travel_with("{ on = 'shop.cancel', first = 1, " + keys + " }");
  };
  const std::vector<Move> once{book("shop", "a"), "shop DELETE /b/a", fails};
  EXPECT_EQ(status("undo_retried", with("kind = 'status'"), once), "fail");
  EXPECT_EQ(status("undo_retried", with("kind = 'status'"),
                   {book("shop", "a"), "shop DELETE /b/a", "shop DELETE /b/a", fails}),
            "pass");
  EXPECT_EQ(status("undo_retried", with("kind = 'reset', commit = true"), once), "pass");
  EXPECT_EQ(status("undo_retried", with("kind = 'status', status = 403"), once), "skip");
}

TEST(StableKey, IsOneForEachWrite) {
  const auto blip = travel_with("{ kind = 'status', first = 1 }");
  EXPECT_EQ(status("stable_key", blip, {book("shop", "a"), book("shop", "a"), book("cars", "a")}), "pass");
  EXPECT_EQ(status("stable_key", blip, {book("shop", "a"), book("shop", "b")}), "fail");
  EXPECT_EQ(status("stable_key", blip, {book("shop", "a"), Send{"shop POST /b", {"{}"}}}), "fail");
  EXPECT_EQ(status("stable_key", travel, {book("shop", "a"), Send{"shop POST /b", keyed("a", "other=1")}}),
            "fail");
  EXPECT_EQ(status("stable_key", travel, {"shop POST /b"}), "skip");
}

TEST(Rollback, KeysTellWritesApart) {
  const Send twelve{"shop POST /b", keyed("k12", "user=12")};
  EXPECT_EQ(failed_in(play(travel_with(shop_reply_lost),
                           {twelve, Send{"shop POST /b", keyed("k1", "user=1")}, twelve})),
            "");
  EXPECT_EQ(failed_in(play(travel_with("{ kind = 'delay', delay = '1s' }"),
                           {book("shop", "a"), book("shop", "b")})),
            "");
  EXPECT_EQ(failed_in(play("fault = { kind = 'status', status = 307, first = 1 }",
                           {Send{"POST /old", keyed("k")}, Send{"POST /new", keyed("k")}})),
            "");
}

TEST(NoOrphans, AnUndoThatWasOnlySlowIsNoExcuse) {
  const auto toml =
      travel_with("{ on = 'shop.book', kind = 'reset', commit = '9s' }, { kind = 'delay', delay = '1s' }");
  EXPECT_EQ(status("no_orphans", toml, {book("shop", "a"), "shop DELETE /b/a", fails}), "fail");
}

TEST(NoOrphans, APutIsUndoneByItsPath) {
  EXPECT_EQ(status("no_orphans", R"(route.api.lock = { request = "PUT /users/{u}/lock", effect = true }
                                    route.api.free = { request = "DELETE /users/{u}/lock", undoes = "api.lock" })",
                   {"PUT /users/7/lock", "DELETE /users/7/lock", fails}),
            "pass");
}

TEST(Effects, CountsOnlyThoseThatAreLive) {
  const auto toml = std::string(travel) + "expect.effects.shop.book = 1";
  EXPECT_EQ(
      status("effects", toml, {book("shop", "a"), book("shop", "a"), book("shop", "b"), "shop DELETE /b/b"}),
      "pass");
  EXPECT_EQ(status("effects", toml, {book("shop", "a"), book("shop", "b")}), "fail");
}

TEST(NoOrphans, AnEffectThatExpiresIsExcusedOnlyIfItsIdWasNeverLearnt) {
  const auto holding = [](const std::string& expires, const std::string& fault) {
    return status("no_orphans",
                  "route.api.hold = { request = 'POST /h', effect = true" + expires +
                      " }\n"
                      "route.api.free = { request = 'DELETE /h/{id}', undoes = 'api.hold' }\n" +
                      fault,
                  {"POST /h", fails});
  };
  const auto* lost = "fault = { kind = 'reset', commit = true }";
  EXPECT_EQ(holding(", expires = true", lost), "pass");
  EXPECT_EQ(holding("", lost), "fail");
  EXPECT_EQ(holding(", expires = true", ""), "fail");
}

}  // namespace
}  // namespace brownout
