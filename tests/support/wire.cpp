#include "tests/support/wire.hpp"

#include <list>

#include <boost/asio/io_context.hpp>

#include "core/base/strings.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/load.hpp"
#include "mocks/http/v1/fetch.hpp"

namespace brownout {

const char* const travel = R"(
route.shop.book = { request = "POST /b", status = 201, effect = true, idempotency = "key" }
route.shop.cancel = { request = "DELETE /b/{id}", status = 204, undoes = "shop.book" }
route.shop.list = { request = "GET /b", lists = "shop.book" }
route.cars.book = { request = "POST /b", effect = true }
route.cars.cancel = { request = "DELETE /b/{id}", undoes = "cars.book" }
route.bus.book = { request = "POST /b", effect = true, fallback_for = "cars.book" }
)";

class Wire::Inside final : public StreamReader {
 public:
  struct Flight {
    explicit Flight(Clock& clock) : leave(clock) {}

    Alarm leave;
    std::optional<Fetch> fetch;
    Got got;
  };

  Inside(const std::string& toml, std::uint64_t seed)
      : scenario(load_scenario({"test.toml", toml})),
        upstreams(scenario.world->mocks, *clock, *network,
                  {.setup = {.faults = scenario.plan.faults}, .seed = seed}) {
    upstreams.start();
  }

  void begin_call() {
    if (std::exchange(in_call, true)) return;
    calls.push_back({.start = clock->now()});
    upstreams.begin_call(0, static_cast<int>(calls.size()));
  }

  Flight& launch(const std::string& request, const Sent& sent) {
    begin_call();
    const auto words = split(request, ' ');
    const auto& all = scenario.world->mocks.upstreams;
    const std::size_t upstream =
        words.size() == 2 ? 0 : std::ranges::find(all, words[0], &UpstreamSpec::name) - all.begin();
    Flight& flight = flights.emplace_back(*clock);
    const auto end = [this, &flight, start = clock->now()] {
      flight.got.took = clock->now() - start;
      flight.leave.cancel();
      flight.fetch.reset();
    };
    flight.fetch.emplace(
        *network, Origin{.address = {.port = upstreams.port(0, upstream)}, .authority = "test"}, nullptr,
        Request{{std::string(words[words.size() - 2]), std::string(words.back()), 0, sent.headers},
                sent.body},
        Fetch::Handlers{[&flight](Head& head) { flight.got = {head.status, head.headers}; },
                        [&flight](std::string_view piece) { flight.got.body += piece; },
                        [&flight, end](FetchError error, std::string_view) {
                          flight.got.whole = error == FetchError::none;
                          end();
                        }});
    flight.leave.set(clock->now() + sent.patience, end);
    return flight;
  }

  /// Deliveries that are set off at this moment come before it returns.
  void wait(Duration span) {
    for (int round = 0; round < 8; ++round) {
      bool rung = false;
      clock->at(clock->now() + std::exchange(span, {}), [&] { rung = true; });
      while (!rung) clock->step();
    }
  }

  void on_bytes(std::string_view bytes) override { raw += bytes; }
  void on_end(StreamEnd how, std::string_view) override {
    raw += how == StreamEnd::closed ? "<FIN>" : "<RST>";
  }

  Scenario scenario;
  boost::asio::io_context io;
  std::unique_ptr<RunClock> clock = virtual_clock(io);
  std::unique_ptr<Network> network = memory_network(*clock);
  Upstreams upstreams;
  std::list<Flight> flights;
  std::vector<Call> calls;
  std::string raw;
  bool in_call = false;
};

Wire::Wire(const std::string& toml, std::uint64_t seed) : inside_(std::make_unique<Inside>(toml, seed)) {}
Wire::~Wire() = default;

Got Wire::send(const std::string& request, const Sent& sent) {
  const auto& flight = inside_->launch(request, sent);
  while (flight.fetch) inside_->clock->step();
  wait({});
  return flight.got;
}

void Wire::send_aside(const std::string& request, const Sent& sent) {
  inside_->launch(request, sent);
  wait({});
}

std::string Wire::send_raw(const std::vector<std::string>& pieces) {
  inside_->begin_call();
  auto stream = inside_->network->connect({.port = inside_->upstreams.port(0, 0)});
  stream->start(*inside_);
  for (const auto& piece : pieces) {
    stream->write(piece);
    wait({});
  }
  stream.reset();
  wait({});
  return std::exchange(inside_->raw, {});
}

void Wire::wait(Duration span) { inside_->wait(span); }

void Wire::end_call(Outcome outcome, Call call) {
  inside_->begin_call();
  call.outcome = outcome;
  call.start = inside_->calls.back().start;
  call.end = inside_->clock->now();
  inside_->calls.back() = std::move(call);
  inside_->in_call = false;
}

ScenarioResult Wire::judge() {
  if (inside_->in_call) end_call(Outcome::success);
  while (!inside_->upstreams.settled()) inside_->clock->step();
  std::vector<Trace> records;
  records.push_back({.seen = inside_->upstreams.finish(inside_->calls)});
  return verdict_on(inside_->scenario, std::move(records), "");
}

const CheckResult& check_named(const ScenarioResult& result, std::string_view id) {
  return result.checks.at(std::ranges::find(result.checks, id, &CheckResult::id) - result.checks.begin());
}

std::string failed_in(const ScenarioResult& result) {
  std::string ids;
  for (const auto& check : result.checks) {
    if (check.status == Status::fail) ids += (ids.empty() ? "" : " ") + check.id;
  }
  return ids;
}

std::string chains_in(const ScenarioResult& result) {
  std::string chains;
  for (const auto& exchange : result.history.runs.front().exchanges)
    chains += (chains.empty() ? "" : " ") + std::to_string(exchange.chain);
  return chains;
}

}  // namespace brownout
