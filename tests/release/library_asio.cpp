// The released library's Asio driver. g++ 12 destroys twice a braced aggregate or a capturing lambda that is
// written inside a co_await statement, so each has a name first.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <brownout/resilience/asio.hpp>

#include "library_program.hpp"

namespace release {
namespace {

using boost::asio::awaitable;

awaitable<int> seven() { co_return 7; }

awaitable<rs::Result<int>> second_time(const rs::Attempt& attempt) {
  if (attempt.number() == 1) co_return rs::Error::transient("down", "it is down");
  co_return attempt.number();
}

awaitable<void> count(int& state) {
  ++state;
  co_return;
}

awaitable<rs::Result<int>> even_only(const int& number) {
  if (number % 2 != 0) co_return rs::Error::permanent("odd", "it is odd");
  co_return number;
}

awaitable<int> next_number(const rs::Guidance&, const int& number) { co_return number + 1; }

awaitable<void> use_everything() {
  const rs::Policy once = rs::Policy::once("once");
  const rs::Policy retrying({.retry = {.base = 1ms}});
  const rs::Context context;

  const rs::Result<int> plain = co_await rs::async_run(once, rs::read(seven));
  const rs::Result<int> retried = co_await rs::async_run(retrying, rs::read(second_time), context);
  EXPECT(plain.value() == 7 && retried.value() == 2);

  rs::Fallback<int, rs::Asio> chain(once, rs::read(second_time));
  chain.provider(once, rs::read(seven));
  const rs::Result<rs::Answer<int>> answer = co_await chain.run(context);
  EXPECT(answer.value().value == 7 && answer.value().level == 1);

  int steps = 0;
  rs::Pipeline<int, rs::Asio> pipeline;
  pipeline.required(once, rs::keyed_write(count)).undo(once, count);
  const rs::PipelineReport report = co_await pipeline.run(steps, context);
  EXPECT(report.ok() && steps == 1);

  const boost::asio::any_io_executor executor = co_await boost::asio::this_coro::executor;
  rs::Rollback<rs::Asio> rollback(context, [](const rs::Error&) {}, executor);
  rollback.add(once, [&steps] { return count(steps); });
  const rs::Error original = rs::Error::permanent("no", "never");
  const rs::Error error = co_await rollback.run(original);
  EXPECT(error.type == "no" && steps == 2);

  const rs::ReflectingTool<int, int, rs::Asio> tool(once, rs::read(even_only), next_number);
  const rs::Reflector reflector;
  const rs::Result<rs::Reflected<int>> mended = co_await tool.run(reflector, 1, context);
  EXPECT(mended.value().value == 2 && mended.value().corrections == 1);
}

}  // namespace

void use_asio() {
  boost::asio::io_context io;
  bool finished = false;
  boost::asio::co_spawn(io, use_everything(), [&finished](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
    finished = true;
  });
  io.run();
  EXPECT(finished);
}

}  // namespace release
