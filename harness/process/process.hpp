#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/clocks/run_clock.hpp"
#include "harness/process/namespaces.hpp"
#include "harness/process/output.hpp"
#include "harness/process/supervisor.hpp"

namespace brownout {

struct Launch {
  std::vector<std::string> arguments;
  Environment environment;
  std::filesystem::path directory;
  std::string input;
  std::vector<std::string> search_texts;
  Supervision supervision;
  Namespaces namespaces;  ///< with them, `directory` has to be absolute
  bool is_server = false;
  std::function<void(std::string_view)> on_output;  ///< gets all of it, of both kinds
};

struct Exit {
  int code = 0;
  int signal = 0;
  std::string not_started;  ///< why, if it never ran

  bool clean() const { return code == 0 && signal == 0 && not_started.empty(); }
  /// "exit 1", "killed by SIGSEGV", or why it did not start.
  std::string describe() const;
};

/// A program and all that it starts. When it ends, or this is destroyed,
/// they are all gone.
class Process {
 public:
  /// With a clock, it lives on that clock. `on_exit` may destroy the Process. Throws std::system_error if
  /// the machine has no process or descriptor to spare.
  Process(boost::asio::io_context& io, RunClock* clock, Launch launch,
          std::function<void(const Exit&)> on_exit);
  ~Process();

  /// Kills it; `on_exit` follows.
  void stop();
  /// Sends SIGTERM to its group, and kills it if it outlasts `grace`. It must have a clock.
  void terminate(Duration grace);
  const Output& output() const;
  /// The parent of all its processes.
  pid_t keeper() const;
  /// One of its system calls waits for the event loop, which looks like sleep.
  bool is_held() const;

 private:
  class Child;
  std::shared_ptr<Child> child_;
};

/// brownout's own.
Environment inherited_environment();

}  // namespace brownout
