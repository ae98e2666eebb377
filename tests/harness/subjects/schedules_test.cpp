#include <map>

#include "core/base/random.hpp"
#include "tests/harness/subjects/suite.hpp"

// Random fault schedules against a three-step booking. BROWNOUT_SCHEDULES sets how many; schedule n has seed
// n.
namespace brownout::workflow_test {
namespace {

constexpr std::array<const char*, 3> upstreams{"flights", "hotels", "cars"};

/// A booking may fail for ever. An undo meets at most two faults and a short outage, which five attempts
/// outlast: no client can undo through an endless one.
class Schedule {
 public:
  explicit Schedule(int seed)
      : random_(seed), text_(fmt::format("seed = {}\ninclude = [\"_trip.toml\"]\n", seed)) {
    for (const char* upstream : upstreams) {
      for (int count = below(3); count > 0; --count) add_booking_fault(upstream);
      for (int count = below(3); count > 0; --count) {
        add_fault(fmt::format("{}.cancel", upstream), passing_fault(), fmt::format("nth = [{}]", count));
      }
      if (below(8) == 0) add_outage(upstream);
      text_ += fmt::format("[[step]]\ncall = \"{0}.book\"\nundo = \"{0}.cancel\"\n", upstream);
      text_ += pick({"", "require = [\"id\"]\n"});
    }
    text_ += "[policy]\ntimeout = \"5s\"\nretry.attempts = 5\nretry.jitter = ";
    text_ += pick({"\"none\"\n", "\"equal\"\n", "\"decorrelated\"\n", "[0.75, 1.25]\n"});
    text_ += pick({"", "", "hedge.after = \"1s\"\n", "breaker.after = 1\n", "budget.ratio = 0.1\n"});
    text_ += "[expect]\noutcome = \"any\"\n";
  }

  const std::string& text() const { return text_; }

 private:
  int below(int bound) { return static_cast<int>(random_.next() % bound); }

  std::string pick(const std::vector<const char*>& choices) {
    return choices.at(random_.next() % choices.size());
  }

  std::string passing_fault() {
    const std::string kind = pick({"kind = \"status\"\n", "kind = \"status\"\nstatus = 500\n",
                                   "kind = \"status\"\nstatus = 429\nretry_after = \"3s\"\n",
                                   "kind = \"reset\"\n", "kind = \"close\"\n", "kind = \"garbage\"\n",
                                   "kind = \"hang\"\n", "kind = \"delay\"\ndelay = [\"1s\", \"9s\"]\n"});
    return kind + pick({"", "commit = true\n", "commit = \"2s\"\n", "commit = \"90s\"\n"});
  }

  std::string corrupted_body() {
    return pick({"kind = \"truncate\"\n", "kind = \"malformed_json\"\n",
                 "kind = \"malformed_json\"\nhow = \"html\"\n", "kind = \"wrong_json\"\ndrop = [\"id\"]\n",
                 "kind = \"wrong_json\"\nretype = [\"id\"]\n", "kind = \"drip\"\nover = \"8s\"\n",
                 "kind = \"hang\"\nat = \"body\"\n"});
  }

  void add_booking_fault(const char* upstream) {
    const int family = below(10);
    const std::string kind = family == 0  ? "kind = \"status\"\nstatus = 400\n"
                             : family < 4 ? corrupted_body()
                                          : passing_fault();
    add_fault(fmt::format("{}.book", upstream), kind,
              pick({"", "first = 1", "first = 2", "first = 4", "nth = [2]", "probability = 0.5"}));
  }

  void add_outage(const char* upstream) {
    const int from = below(30);
    add_fault(upstream, pick({"kind = \"refuse\"\n", "kind = \"blackhole\"\n"}),
              fmt::format("from = \"{}s\"\nuntil = \"{}s\"", from, from + 1));
  }

  void add_fault(const std::string& on, const std::string& kind, const std::string& trigger) {
    text_ += fmt::format("[[fault]]\non = \"{}\"\noptional = true\n{}{}\n", on, kind, trigger);
  }

  Random random_;
  std::string text_;
};

/// Read off the ledger, so that the checks are judged as well as the library.
void expect_all_or_nothing(const json::value& result, bool booked) {
  std::map<std::string, int> committed;
  std::size_t live = 0;
  for (const json::value& effect : all(result, "effects")) {
    EXPECT_EQ(++committed[text_of(effect.at("route"))], 1) << "a duplicate";
    if (effect.at("undone_by").is_null()) ++live;
  }
  EXPECT_EQ(live, booked ? upstreams.size() : 0);
}

TEST(Schedules, LeaveNoDuplicateAndNoOrphan) {
  constexpr int batch = 500;
  const char* asked = std::getenv("BROWNOUT_SCHEDULES");
  const int count = asked ? std::stoi(asked) : batch;
  int bookings = 0;
  for (int first = 0; first < count && !HasFailure(); first += batch) {
    Suite suite;
    for (int seed = first; seed < std::min(first + batch, count); ++seed) suite.add(Schedule(seed).text());
    const json::array results = suite.run();
    ASSERT_EQ(results.size(), static_cast<std::size_t>(std::min(batch, count - first)));
    for (int seed = first; const json::value& result : results) {
      SCOPED_TRACE(Schedule(seed++).text());
      const bool booked = all(result, "calls").at(0).at("outcome") == "success";
      bookings += booked ? 1 : 0;
      expect_all_or_nothing(result, booked);
      EXPECT_EQ(result.at("verdict"), "pass")
          << testing::PrintToString(failures(result)) << result.at("warnings");
    }
  }
  fmt::print("{} schedules: {} booked, {} rolled back\n", count, bookings, count - bookings);
  EXPECT_GT(bookings, count / 5);
  EXPECT_LT(bookings, count - count / 5);
}

}  // namespace
}  // namespace brownout::workflow_test
