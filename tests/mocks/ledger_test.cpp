#include <gmock/gmock.h>

#include "tests/support/wire.hpp"

namespace brownout {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

std::vector<Effect> effects_in(Wire& wire) { return wire.judge().history.runs.at(0).effects; }

std::string write_route(const std::string& keys) {
  return "route.api.pay = { request = '* /pay/**', effect = true" + keys + " }\n";
}

TEST(Ledger, AKeyReplaysItsReplyAndRefusesAnotherPayload) {
  Wire wire(write_route(", idempotency = 'key'"));
  const Got first = wire.send("POST /pay", keyed("a"));
  EXPECT_EQ(wire.send("POST /pay", keyed("a")).body, first.body);
  EXPECT_EQ(wire.send("POST /pay", keyed("a", R"({"more":1})")).status, 422);
  EXPECT_NE(wire.send("POST /pay", keyed("b")).body, first.body);
  EXPECT_THAT(effects_in(wire), SizeIs(2));
}

TEST(Ledger, ARouteThatKnowsNoKeysCommitsEachTime) {
  Wire wire(write_route(""));
  for (int i = 0; i < 2; ++i) wire.send("POST /pay", keyed("a"));
  EXPECT_THAT(effects_in(wire), SizeIs(2));
}

TEST(Ledger, StripeHasItsDialect) {
  Wire wire(write_route(", idempotency = 'stripe'") + "fault = { kind = 'status', status = 500, first = 1 }");
  EXPECT_EQ(wire.send("POST /pay", keyed("failed")).status, 500);
  EXPECT_EQ(wire.send("POST /pay", keyed("failed")).status, 500);
  EXPECT_EQ(find_header(wire.send("POST /pay", keyed("a")).headers, "Idempotent-Replayed"), std::nullopt);
  EXPECT_EQ(find_header(wire.send("POST /pay", keyed("a")).headers, "Idempotent-Replayed"), "true");
  const Got other = wire.send("POST /pay", keyed("a", "x=1"));
  EXPECT_EQ(other.status, 400);
  EXPECT_THAT(other.body, HasSubstr("idempotency_error"));
  EXPECT_THAT(effects_in(wire), SizeIs(1));
}

TEST(Ledger, ARefOrThePathOfAPutHasOneEffect) {
  Wire by_ref(write_route(", ref = '{{form.order}}', idempotency = 'ref'"));
  for (const char* body : {"order=1&t=1", "order=1&t=2", "order=2"}) by_ref.send("POST /pay", {body});
  EXPECT_THAT(effects_in(by_ref), SizeIs(2));
  Wire by_path(write_route(""));
  for (const char* request : {"PUT /pay/1", "PUT /pay/1", "PUT /pay/2"}) by_path.send(request);
  EXPECT_THAT(effects_in(by_path), SizeIs(2));
}

TEST(Ledger, EachFaultCommitsAsTheContractSays) {
  const std::vector<std::pair<std::string, bool>> faults{{"'status'", false},
                                                         {"'reset'", false},
                                                         {"'close'", false},
                                                         {"'garbage'", false},
                                                         {"'hang'", false},
                                                         {"'hang', at = 'body'", true},
                                                         {"'delay', delay = '2h'", true},
                                                         {"'drip', over = '1s'", true},
                                                         {"'truncate'", true},
                                                         {"'malformed_json'", true},
                                                         {"'wrong_json'", true},
                                                         {"'status', commit = true", true},
                                                         {"'truncate', commit = false", false}};
  for (const auto& [fault, commits] : faults) {
    Wire wire("fault = { kind = " + fault + " }");
    wire.send("POST /a");
    EXPECT_THAT(effects_in(wire), SizeIs(commits ? 1 : 0)) << fault;
  }
}

TEST(Ledger, ALateCommitKeepsItsKeyInFlight) {
  Wire wire(std::string(travel) + "fault = { on = 'shop.book', kind = 'reset', commit = '5s', first = 1 }");
  wire.send("shop POST /b", keyed("a"));
  EXPECT_EQ(wire.send("shop POST /b", keyed("a")).status, 409);
  EXPECT_EQ(wire.send("shop GET /b").body, "[]");
  EXPECT_EQ(wire.send("shop DELETE /b/a").status, 404);
  wire.wait(5s);
  EXPECT_EQ(wire.send("shop POST /b", keyed("a")).status, 201);
  EXPECT_THAT(effects_in(wire), testing::ElementsAre(testing::Field(&Effect::commit, 5s)));
}

TEST(Ledger, AnUndoFindsItsEffectByAnyOfItsNames) {
  Wire wire(
      R"(route.api.book = { request = "POST /b", effect = true, ref = "{{json.order}}", json = { id = "b-{{id}}" } }
               route.api.cancel = { request = "POST /cancel", undoes = "api.book", target = "{{query.what}}" }
               route.api.list = { request = "GET /b", lists = "api.book" })");
  for (int way = 0; way < 4; ++way) {
    const auto order = "order" + std::to_string(way);
    const auto id =
        wire.send("POST /b", keyed("key" + order, R"({"order":")" + order + "\"}")).body.substr(9, 12);
    EXPECT_THAT(wire.send("GET /b").body, HasSubstr(order));
    const auto cancel = "POST /cancel?what=" + std::array{id, "b-" + id, order, "key" + order}.at(way);
    EXPECT_EQ(wire.send(cancel).status, 200);
    EXPECT_EQ(wire.send(cancel).status, 200);
    EXPECT_EQ(wire.send("GET /b").body, "[]");
  }
  EXPECT_EQ(wire.send("POST /cancel?what=nothing").status, 404);
}

TEST(Ledger, ATombstoneCancelsInAdvance) {
  Wire wire(R"(route.api.book = { request = "POST /b", effect = true }
               route.api.cancel = { request = "DELETE /b/{id}", undoes = "api.book", tombstones = true }
               fault = { on = "api.book", kind = "hang", commit = "9s", nth = 2 })");
  EXPECT_EQ(wire.send("DELETE /b/early").status, 200);
  wire.send("POST /b", keyed("early"));
  wire.send_aside("POST /b", keyed("late"));
  EXPECT_EQ(wire.send("DELETE /b/late").status, 200);
  EXPECT_THAT(effects_in(wire), testing::ElementsAre(testing::Field(&Effect::undone_by, 1),
                                                     testing::Field(&Effect::undone_by, 4)));
}

TEST(Ledger, AKeyIsFoundInAUsualPlaceOrWhereTheRouteSays) {
  for (const auto& [keys, body, effects] : {std::tuple{"", R"({"request": {"ClientToken": "a"}})", 1},
                                            {"", R"({"txn": "a"})", 2},
                                            {", key = '{{json.txn}}'", R"({"txn": "a"})", 1}}) {
    Wire wire(write_route(std::string(", idempotency = 'key'") + keys));
    for (int i = 0; i < 2; ++i) wire.send("POST /pay", {body});
    EXPECT_THAT(effects_in(wire), SizeIs(effects)) << keys << body;
  }
}

}  // namespace
}  // namespace brownout
