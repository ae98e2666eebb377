#include <set>
#include <sstream>

#include "tests/harness/resilience/rig.hpp"
#include "tests/harness/resilience/scratch.hpp"

// What the examples of docs/library.md take to be the reader's own code.
namespace manual {

struct World {
  std::multiset<std::string> outages;  ///< each entry fails one request
  std::vector<std::string> requests;
} world;

std::string fetch(const std::string& path) {
  world.requests.push_back(path);
  if (world.outages.extract(path)) throw std::system_error(ECONNRESET, std::system_category());
  return "page " + path;
}

boost::asio::awaitable<std::string> async_fetch(std::string path) { co_return fetch(path); }

struct Deadlock : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Reply {
  int status;
  std::string retry_after;
  std::string body;
};

Reply get(const std::string& path) {
  world.requests.push_back(path);
  if (world.requests.size() == 1) throw Deadlock("deadlock");
  return world.requests.size() == 2 ? Reply{429, "0", ""} : Reply{200, "", "7"};
}

std::string charge(const std::string& key) {
  if (world.requests.empty()) world.outages.insert(key);
  return fetch(key);
}

struct Trip {
  std::string summary;
};

void book_flight(Trip&) { fetch("flight"); }
void cancel_flight(Trip&) { fetch("-flight"); }
void book_hotel(Trip&) { fetch("hotel"); }
void cancel_hotel(Trip&) { fetch("-hotel"); }
void book_hostel(Trip&) { fetch("hostel"); }
void send_email(Trip&) { fetch("email"); }
void page_someone(const std::string&) { fetch("pager"); }
std::string run_sql(const std::string& sql) { return sql == "SELECT 1" ? "1" : "ERROR: syntax"; }
std::string ask_model(const std::string& text) {
  return text.find("SELCT") == std::string::npos ? "" : "SELECT 1";
}

// The examples' own includes are already in, through the rig.
#include "library_examples.inc"

using testing::ElementsAre;

struct Manual : testing::Test, rs::test::Rig {
  Manual() { world = {}; }
};

TEST_F(Manual, ARetriedCall) {
  world.outages = {"/", "/"};
  EXPECT_EQ(front_page(), "page /");
  EXPECT_EQ(world.requests.size(), 3U);
}

TEST_F(Manual, OwnErrors) { EXPECT_EQ(stock_level(), "7"); }

TEST_F(Manual, AKeyedWrite) {
  EXPECT_TRUE(pay(payments(), context));
  EXPECT_THAT(world.requests, ElementsAre(testing::SizeIs(32), world.requests.at(0)));
}

TEST_F(Manual, ACoroutine) {
  std::optional<std::string> page;
  spawn(front_page_soon(), page);
  io.run();
  EXPECT_EQ(page, "page /");
}

TEST_F(Manual, OwnWaits) {
  const rs::Policy policy({.retry = for_a_database()});
  EXPECT_TRUE(call<rs::Blocking>(policy, {{rs::Error::not_applied("deadlock", "")}, {}}));
  EXPECT_THAT(starts, ElementsAre(0, 0.005));
}

TEST_F(Manual, Metrics) {
  EXPECT_THAT(metrics_after_one_call(),
              testing::HasSubstr(R"(resilience_calls_total{policy="search",outcome="succeeded"} 1)"));
}

TEST_F(Manual, Tools) { EXPECT_EQ(use_tool("search", context).value(), "page /tools/search"); }

TEST_F(Manual, AFallbackAndItsLog) {
  std::ostringstream log;
  rs::Context logged = logged_to(log);
  logged.clock = &clock;
  world.outages = {"/main/Oslo", "/main/Oslo", "/main/Oslo", "/backup/Oslo"};
  EXPECT_EQ(forecast("Oslo", logged).value, "No forecast: Connection reset by peer");
  EXPECT_EQ(world.requests.back(), "pager");
  EXPECT_THAT(log.str(), testing::HasSubstr(R"("component":"fallback","action":"answered","name":"fixed")"));
}

TEST_F(Manual, APipeline) {
  world.outages = {"hotel", "hotel", "hotel", "email"};
  Trip trip;
  EXPECT_THAT(book_trip(trip, context).used, ElementsAre("flight", "hostel"));
  EXPECT_THAT(world.requests, ElementsAre("flight", "hotel", "hotel", "hotel", "-hotel", "hostel", "email"));
  EXPECT_EQ(trip.summary, "Booked");
}

TEST_F(Manual, AJournal) {
  const rs::test::ScratchFile file;
  Trip trip;
  EXPECT_TRUE(book_trip_durably(trip, "order 1", file.path()).ok());
  EXPECT_TRUE(book_trip_durably(trip, "order 1", file.path()).resumed);
  EXPECT_THAT(world.requests, ElementsAre("flight", "hotel"));
}

TEST_F(Manual, ARollback) {
  world.outages = {"flight"};
  Trip trip;
  EXPECT_THROW(book_flight_or_nothing(trip, context), rs::Failure);
  EXPECT_EQ(world.requests.back(), "-flight");
}

TEST_F(Manual, Reflection) { EXPECT_EQ(query("SELCT 1", rs::Reflector()).value().value, "1"); }

}  // namespace manual
