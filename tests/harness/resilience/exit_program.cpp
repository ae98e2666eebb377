// Makes calls with timeouts where the process is not in its usual state. A timeout that does not fire is a
// hang of an hour.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include <brownout/resilience/blocking.hpp>

namespace {

namespace rs = brownout::resilience;
using namespace std::chrono_literals;

rs::Result<void> hang(const rs::Attempt& attempt) {
  if (attempt.sleep(1h)) return {};
  return rs::Error::transient("aborted", "told to stop");
}

void time_out_twice() try {
  const rs::Policy policy({.retry = {.attempts = 2, .base = 1ms}, .timeout = 2ms});
  const rs::Result<void> result = rs::run(policy, rs::read(hang));
  if (result || result.error().attempts != 2) std::_Exit(1);
} catch (...) {
  std::_Exit(1);
}

/// Made before the library's first call, so destroyed after all that the library made.
const struct CallsAtExit {
  ~CallsAtExit() { time_out_twice(); }
} calls_at_exit;

/// The child has no thread of the parent's, and must still meet the timeout of the attempt that it is in.
int fork_inside_an_attempt() try {
  pid_t child = 0;
  const auto fork_and_wait = [&child](const rs::Attempt& attempt) {
    child = ::fork();
    return hang(attempt);
  };
  if (rs::run(rs::Policy({.retry = {.attempts = 1}, .timeout = 100ms}), rs::read(fork_and_wait)) || child < 0)
    return 1;
  time_out_twice();
  int status = 0;
  if (child > 0) ::waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
} catch (...) {
  return 1;
}

}  // namespace

int main(int count, char** /*arguments*/) {
  time_out_twice();
  return count > 1 ? fork_inside_an_attempt() : 0;
}
