#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "harness/scenario/toml/errors.hpp"
#include "harness/subjects/mcp_stdio.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

void prepare_process() {
  catch_interrupts();
  // A file that is opened later must not take the place of a closed standard stream.
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  // A closed pipe and a file over its limit are to be errors that we report, and not our end.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  // Whoever started us may have ignored this, which would leave no exit status to wait for.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  // The usual 1,024 descriptors are fewer than the connections that one hang can gather.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur =
      std::clamp<rlim_t>(2 * limits::connections, descriptors.rlim_cur, descriptors.rlim_max);
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

ExitCode report_error(std::string_view message, const std::vector<std::string>& words, ExitCode code) {
  Secrets secrets = secrets_of({});
  learn_from_command(secrets, words);
  const std::string scrubbed = secrets.scrub(message);
  std::string text = "brownout: ";
  for (const auto line : lines_of(scrubbed)) text += escape_terminal(line) + "\n";
  print(stderr, text);
  return code;
}

ExitCode run_program(const std::vector<std::string>& words) {
  try {
    const auto parsed = parse_arguments(words);
    const auto* arguments = std::get_if<Arguments>(&parsed);
    if (!arguments) return std::get<ExitCode>(parsed);
    if (!arguments->again_in.empty()) enter_folder_of_earlier_run(arguments->again_in);
    const ExitCode code = arguments->subcommand(*arguments);
    // An interrupt is how `serve` is meant to end.
    return interrupt_asked() && arguments->subcommand != serve_command ? ExitCode::interrupted : code;
  } catch (const Interrupted& interrupt) {
    return report_error(interrupt.what(), words, ExitCode::interrupted);
  } catch (const BadScenarios& errors) {
    print(stderr, std::string(errors.what()) + "\n");
    return ExitCode::bad_input;
  } catch (const BadInput& error) {
    return report_error(error.what(), words, ExitCode::bad_input);
  } catch (const std::bad_alloc&) {
    print(stderr, "brownout: out of memory\n");
    return ExitCode::own_failure;
  } catch (const std::exception& error) {
    return report_error(error.what(), words, ExitCode::own_failure);
  }
}

ExitCode with_output_checked(ExitCode code) {
  const auto error = standard_output_error();
  if (!error) return code;
  return report_error("cannot write to standard output: " + error.message(), {},
                      std::max(code, ExitCode::own_failure));
}

}  // namespace
}  // namespace brownout

int main(int count, char** words) {
  if (count == 3 && words[1] == brownout::stdio_command) return brownout::serve_mcp_over_stdio(words[2]);
  brownout::prepare_process();
  return static_cast<int>(brownout::with_output_checked(brownout::run_program({words + 1, words + count})));
}
