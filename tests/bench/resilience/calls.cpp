#include <utility>

#include <benchmark/benchmark.h>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <brownout/resilience.hpp>
#include <brownout/resilience/asio.hpp>

#include "allocations.hpp"

namespace {

namespace asio = boost::asio;
namespace rs = brownout::resilience;

rs::Policy retry_and_breaker() { return rs::Policy({.breaker = std::make_shared<rs::Breaker>()}); }

void blocking_call(benchmark::State& state) {
  const rs::Policy policy = retry_and_breaker();
  int calls = 0;
  const std::int64_t before = brownout::allocations();
  while (state.KeepRunning())
    benchmark::DoNotOptimize(rs::run(policy, rs::read([&] { return ++calls; })).value());
  rs::run(policy, rs::keyed_write([] {})).value();
  rs::run(policy, rs::unkeyed_write([] {})).value();
  state.counters["allocations"] = static_cast<double>(brownout::allocations() - before);
}
BENCHMARK(blocking_call);

asio::awaitable<void> call_repeatedly(benchmark::State& state) {
  const rs::Policy policy = retry_and_breaker();
  const auto one = rs::read([] { return 1; });
  while (state.KeepRunning()) {
    const rs::Result<int> result = co_await rs::async_run(policy, one);
    benchmark::DoNotOptimize(result.value());
  }
}

void asio_call(benchmark::State& state) {
  asio::io_context io;
  asio::co_spawn(io, call_repeatedly(state), asio::detached);
  io.run();
}
BENCHMARK(asio_call);

asio::awaitable<void> run_once(const rs::Pipeline<int, rs::Asio>& pipeline, int& attempts,
                               rs::Context context) {
  (void)co_await pipeline.run(attempts, std::move(context));
}

/// Five steps that each fail twice, in virtual time.
void virtual_pipeline(benchmark::State& state) {
  rs::Pipeline<int, rs::Asio> pipeline;
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    pipeline.required(rs::Policy({.name = name, .timeout = std::chrono::seconds(30)}),
                      rs::keyed_write([](int& attempts) -> rs::Result<void> {
                        if (++attempts % 3 != 0) return *rs::http_error(503);
                        return {};
                      }));
  }
  asio::io_context io;
  rs::ManualClock clock;
  const rs::Context context{.clock = &clock, .random = rs::seeded_random(0)};
  while (state.KeepRunning()) {
    int attempts = 0;
    asio::co_spawn(io, run_once(pipeline, attempts, context), asio::detached);
    do {
      io.restart();
      io.poll();
    } while (clock.ring_next());
    if (attempts != 15) state.SkipWithError("the pipeline did not run to its end");
  }
}
BENCHMARK(virtual_pipeline);

}  // namespace
