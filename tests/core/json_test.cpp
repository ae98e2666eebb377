#include <boost/json.hpp>
#include <boost/pfr/core.hpp>
#include <gmock/gmock.h>

#include "core/base/read_file.hpp"
#include "core/model/json/fields.hpp"
#include "core/model/json/results_json.hpp"
#include "tests/reports/samples.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

/// Visits the members that the compiler knows, not those that json_fields.hpp lists, so that a member which
/// is missing from the JSON fails the round trip. With `fill`, it first gives each a value of its own.
class EveryMember {
 public:
  explicit EveryMember(bool fill, bool of_trace = false) : fill_{fill}, of_trace_{of_trace} {}

  template <class T>
  void visit(T& value) {
    if (is_only_in_trace<T> && !of_trace_) return;
    if constexpr (std::same_as<T, Learnt>) {
      return;
    } else if constexpr (json_fields::Nullable<T>) {
      if (fill_) make(value);
      if (value) visit(const_cast<std::remove_cvref_t<decltype(*value)>&>(*value));
    } else if constexpr (std::same_as<T, std::map<std::string, int>>) {
      if (fill_) value = {{"key", 1}};
      for (auto& [key, number] : value) visit(number);
    } else if constexpr (requires { value.second; }) {
      visit(value.first);
      visit(value.second);
    } else if constexpr (std::ranges::range<T> && !std::same_as<T, std::string>) {
      if constexpr (requires { value.resize(2); }) value.resize(fill_ ? 1 : value.size());
      for (auto& element : value) visit(element);
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(value, [this](auto& member) { this->visit(member); });
    } else {
      if (fill_) make(value);
      seen.push_back(testing::PrintToString(value));
    }
  }

  std::vector<std::string> seen;

 private:
  template <class T>
  void make(T& value) {
    const int serial = static_cast<int>(seen.size()) + 1;
    if constexpr (requires { value.emplace(); }) {
      value.emplace();
    } else if constexpr (json_fields::Nullable<T>) {
      value = std::make_shared<std::remove_const_t<typename T::element_type>>();
    } else if constexpr (std::same_as<T, std::string>) {
      value = "{\"n\":" + std::to_string(serial) + "}";
    } else if constexpr (std::same_as<T, bool>) {
      value = !value;
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(value == T{} ? 1 : 0);
    } else if constexpr (std::same_as<T, std::uint64_t>) {
      value = ~std::uint64_t{0} - serial;
    } else if constexpr (std::same_as<T, double>) {
      value = serial / 7.0;
    } else if constexpr (std::same_as<T, Duration>) {
      value = 1h + Duration{serial};
    } else {
      value = serial % 100 + 1;
    }
  }

  template <class T>
  static constexpr bool is_only_in_trace =
      std::same_as<T, ExchangeDetail> || std::same_as<T, Printed> || std::same_as<T, LeftFiles> ||
      std::same_as<T, std::map<std::string, int>>;

  bool fill_;
  bool of_trace_;
};

TEST(TraceJson, EveryMemberOfARunComesBack) {
  StoredTrace trace;
  EveryMember filled{true, true};
  filled.visit(trace.history.runs.emplace_back());
  EveryMember read{false, true};
  read.visit(read_trace(render_trace(trace)).history.runs.at(0));
  EXPECT_EQ(read.seen, filled.seen);
}

TEST(TraceJson, RepliesNeedNotBeText) {
  const std::string bytes("\xff%41\0\n", 6);
  const brownout::Run run{.exchanges = {{.detail = {.reply = std::make_shared<std::string>(bytes)}}}};
  EXPECT_EQ(
      *read_trace(render_trace({.history = {.runs = {run}}})).history.runs.at(0).exchanges.at(0).detail.reply,
      bytes);
}

std::vector<std::string> members_of(Results results) {
  EveryMember reader{false};
  reader.visit(results);
  return reader.seen;
}

std::string refusal_of(std::string_view text) {
  try {
    read_results(text);
  } catch (const BadResults& error) {
    return error.what();
  }
  return "accepted";
}

std::string suite_with(std::string_view from, std::string_view to) {
  std::string text = render_json(samples::suite());
  return text.replace(text.find(from), from.size(), to);
}

/// Each list has one item, and the reader refuses a number that points beyond that.
void point_at_the_first(Results& results) {
  ScenarioResult& scenario = results.scenarios[0];
  Exchange& exchange = scenario.history.runs[0].exchanges[0];
  Effect& effect = scenario.history.runs[0].effects[0];
  CheckResult& check = scenario.checks[0];
  GridCell& cell = results.exploration->grid[0];
  for (int* number :
       {&exchange.id, &exchange.call, &exchange.chain, &exchange.effect, &exchange.undoes, &exchange.replaces,
        &effect.exchange, &effect.undone_by, &check.run, &check.call, check.exchanges.data(),
        &check.failures[0].run, check.failures[0].exchanges.data(), &scenario.gaps[0].run,
        &scenario.gaps[0].exchange, &scenario.marks[0].run, &scenario.marks[0].effect, &cell.finding})
    *number = 1;
  // These count from 0, which is also what a member that was lost would be. So they get a second item to
  // point at.
  results.exploration->requests.resize(2);
  results.exploration->faults.resize(2);
  cell.row = cell.column = results.exploration->findings[0].scenario = results.problems[0].places[0] = 1;
  results.scenarios.emplace_back();
}

TEST(Json, EveryMemberComesBack) {
  Results results;
  EveryMember{true}.visit(results);
  point_at_the_first(results);
  ASSERT_GT(members_of(results).size(), 150);
  EXPECT_EQ(members_of(read_results(render_json(results))), members_of(results));
  EXPECT_EQ(members_of(read_results(render_json(samples::everything()))), members_of(samples::everything()));
}

TEST(Json, IsSpelledAsTheContractSays) {
  const std::string text = render_json(samples::suite());
  EXPECT_THAT(
      text,
      StartsWith(
          R"({"format":1,"seed":0,"verdict":"fail","gate":{"passed":false,"reasons":["1 of 2 scenarios failed"]},)"
          R"("score":{"overall":87,"recovery":100,"rollback":null,"timing":75})"));
  EXPECT_THAT(
      text,
      HasSubstr(
          R"({"id":1,"call":1,"chain":1,"connection":1,"route":"api.item","method":"GET","path":"/item",)"
          R"("query":"","body_bytes":0,"body_digest":"0000000000000000","key":null,"ref":null,)"
          R"("start_ms":41.2,"end_ms":41.3,"skipped_ms":0,"status":429,"fault":"status","retry_at_ms":2041.3,)"));
  EXPECT_THAT(text, HasSubstr(R"("allowance_ms":100,)"));
  EXPECT_FALSE(boost::json::parse(text).as_object().contains("policy"));

  const boost::json::value whole = boost::json::parse(render_json(samples::everything()));
  EXPECT_EQ(whole.at("policy"),
            boost::json::parse(R"({"attempts": 4, "attempts_exact": true, "curve": "exponential",
      "base_ms": 1000, "factor": 2, "cap_ms": null, "jitter": "none", "gaps_ms": [[1001, 1005], [2001, 2008], [4002, 4007]],
      "timeout_ms": null, "retry_after": "honoured", "retries_on": ["408", "429", "500", "503"], "waits_for_ever": false,
      "nested": [], "routes": [], "requests": [], "expect_block": "[expect]\nretry = { attempts = 4 }\n"})"));
  EXPECT_TRUE(whole.at_pointer("/scenarios/2/runs/0/exchanges/1/status").is_null());
  EXPECT_TRUE(whole.at_pointer("/scenarios/2/runs/0/effects/1/undone_by").is_null());
  EXPECT_EQ(whole.at_pointer("/scenarios/2/runs/0/calls/0/log/0/event"), "undo");
  EXPECT_EQ(boost::json::parse(render_history_json(samples::everything().scenarios[2])),
            whole.at_pointer("/scenarios/2"));
}

TEST(Json, HostileTextStaysValidAndComesBack) {
  const std::string text = render_json(samples::everything_saying(samples::hostile_text()));
  EXPECT_NO_THROW(boost::json::parse(text));  // it refuses invalid UTF-8
  EXPECT_EQ(render_json(read_results(text)), text);
  const std::string controls{"a\0\x1b\n\"\\é", 8};
  EXPECT_EQ(read_results(render_json(samples::everything_saying(controls + "\xff"))).scenarios[0].name,
            controls + "\ufffd");
}

TEST(Json, KeysThatALaterReleaseAddsAreSkipped) {
  const std::string later = suite_with(R"("seed":0)", R"("later":{"verdict":[1,{"gate":null}]},"seed":0)");
  EXPECT_EQ(render_json(read_results(later)), render_json(samples::suite()));
}

/// Every value of `stored` is in `again`, which may have more keys.
void expect_kept(const boost::json::value& stored, const boost::json::value& again,
                 const std::string& place) {
  if (stored.is_object()) {
    for (const auto& [key, value] : stored.get_object())
      expect_kept(value, again.at(key), place + "." + std::string{key});
  } else if (stored.is_array()) {
    ASSERT_EQ(stored.get_array().size(), again.as_array().size()) << place;
    for (std::size_t index = 0; index < stored.get_array().size(); ++index)
      expect_kept(stored.at(index), again.at(index), place);
  } else {
    EXPECT_EQ(stored, again) << place;
  }
}

// Users keep such files as baselines. If this fails, fix the reader: never record them again.
TEST(Json, ResultsStoredByTheFirstReleaseOpenWhole) {
  for (const std::string command : {"run", "audit", "explore"}) {
    const std::string text = read_file(STORED_RESULTS "/" + command + ".json", 1 << 20);
    const Results results = read_results(text);
    EXPECT_EQ(results.policy.has_value(), command == "audit");
    EXPECT_EQ(results.exploration.has_value(), command == "explore");
    expect_kept(boost::json::parse(text), boost::json::parse(render_json(results)), command);
  }
}

TEST(Json, ResultsWithoutTraitsGetThoseOfTheirNames) {
  Results results = samples::suite();
  ScenarioResult& stored = results.scenarios[1];
  stored.checks = {{.id = "finishes", .status = Status::fail}, {.id = "mine", .status = Status::fail}};
  stored.history.runs[0].exchanges[0].fault = "drip";
  stored.history.runs[0].exchanges[0].symptom = Symptom::none;
  const ScenarioResult read = read_results(render_json(results)).scenarios[1];
  EXPECT_TRUE(read.checks[0].failure().hides_rest);
  EXPECT_FALSE(read.checks[1].traits.has_value());
  EXPECT_EQ(read.history.runs[0].exchanges[0].symptom, Symptom::slow);
}

TEST(Json, RefusalsNameThePlaceAndTheCause) {
  EXPECT_EQ(refusal_of(" \n"), "empty: it holds no results");
  EXPECT_EQ(refusal_of("<html>"), "not a results file: it does not begin with a JSON object");
  EXPECT_EQ(refusal_of(R"({"name": "x"})"), R"(not a results file: it has no "format" at the top level)");
  EXPECT_EQ(refusal_of(R"({"gate": 7, "format": 2})"),
            "newer format: it has format 2 and this brownout reads format 1; upgrade brownout");
  EXPECT_THAT(refusal_of(suite_with(R"("format":1)", R"("format":2)")), StartsWith("newer format"));
  EXPECT_EQ(refusal_of(R"({"format": 1})"), R"(damaged at the top level: "verdict" is missing)");
  EXPECT_EQ(refusal_of("{\"format\": 1,\n\"scenarios\": [{\"name\": \"x"),
            "damaged at line 2: the file ends too early");
  EXPECT_THAT(refusal_of(render_json(samples::suite()) + "{}"), HasSubstr("more text follows the results"));
  EXPECT_EQ(refusal_of(suite_with(R"("status":"fail")", R"("status":"bad")")),
            "damaged at scenarios[1].checks[1].status: expected one of pass, fail, inconclusive, skip");
  EXPECT_EQ(refusal_of(suite_with(R"("start_ms":41.2)", R"("start_ms":"soon")")),
            "damaged at scenarios[1].runs[0].exchanges[0].start_ms: expected a time in milliseconds");
  EXPECT_EQ(refusal_of(suite_with(R"({"id":2)", R"({"id":9)")),
            "damaged at scenarios[0].runs[0].exchanges[1].id: expected 2");
  EXPECT_EQ(refusal_of(suite_with(R"("overall":87)", R"("overall":870)")),
            "damaged at score: expected scores from 0 to 100");
  EXPECT_THAT(refusal_of("{\"x\":" + std::string(100'000, '[')), HasSubstr("not valid JSON"));
}

TEST(Json, ALongRunIsWrittenInSmallPieces) {
  const Results results{.scenarios = {samples::under_load(5000)}};
  std::string text;
  std::size_t largest = 0;
  stream_json(results, [&](std::string_view piece) {
    text += piece;
    largest = std::max(largest, piece.size());
  });
  EXPECT_LT(largest, 70'000);
  EXPECT_EQ(read_results(text).scenarios[0].history.runs[0].exchanges.size(), 5000);
}

}  // namespace
}  // namespace brownout
