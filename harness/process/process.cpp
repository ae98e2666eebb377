#include "harness/process/process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <fmt/format.h>

#include "harness/process/call_filter.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/descriptor_passing.hpp"
#include "harness/process/keeper.hpp"

namespace brownout {
namespace {

namespace asio = boost::asio;

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

template <class Open>
std::pair<Descriptor, Descriptor> open_pair(Open open) {
  std::array ends{-1, -1};
  open(ends.data());
  return {Descriptor(ends[0], "a pipe to the subject"), Descriptor(ends[1], "a pipe to the subject")};
}

std::string system_message(int error) { return std::generic_category().message(error); }

}  // namespace

class Process::Child : public std::enable_shared_from_this<Child> {
 public:
  Child(asio::io_context& io, RunClock* clock, Launch launch, std::function<void(const Exit&)> on_exit)
      : output(launch.search_texts),
        io_(io),
        clock_(clock),
        launch_(std::move(launch)),
        on_exit_(std::move(on_exit)),
        pipes_{Pipe{asio::posix::stream_descriptor(io), true}, Pipe{asio::posix::stream_descriptor(io)}},
        control_(io) {}

  void start() {
    if (clock_) clock_->prepare(launch_.environment);
    std::vector<std::string> variables;
    for (const auto& [name, value] : launch_.environment)
      variables.push_back(fmt::format("{}={}", name, value));
    auto environment = null_terminated(variables);
    auto arguments = null_terminated(launch_.arguments);
    const Descriptor input = launch_.input.empty()
                                 ? Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC), "an empty input")
                                 : memory_file(launch_.input);
    const Descriptor subject_output = pipes_[0].open();
    const Descriptor subject_errors = pipes_[1].open();
    auto [ours, keepers] =
        open_pair([](int* ends) { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends); });
    control_.assign(ours.release());
    const char* directory = launch_.directory.empty() ? "." : launch_.directory.c_str();
    const Supervision& rules = launch_.supervision;
    held_ = {.connects = rules.redirect || (clock_ && clock_->wants_supervisor()),
             .sends = rules.seals,
             .renames = rules.before_rename != nullptr};
    // A filter keeps `sudo` from working, which is too high a price for these alone.
    held_.writes = rules.before_write && (held_.any() || geteuid() == 0);
    const bool supervised = held_.any();
    auto steps = supervised ? call_filter(held_) : std::vector<sock_filter>();
    const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
    if (held_.connects && clock_) clock_->supervise(true);
    keeper_ = fork();
    if (keeper_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (keeper_ == 0) {
      keep({arguments.data(), environment.data(), directory, input.number(), subject_output.number(),
            subject_errors.number(), keepers.number(), supervised ? &filter : nullptr, rules.seals,
            launch_.namespaces});
    }
    if (clock_) clock_->watch(keeper_, launch_.is_server);
    if (supervised) {
      std::ignore = Descriptor(std::move(keepers));
      begin_supervising();
    }
    for (Pipe& pipe : pipes_) read_output(pipe);
    control_.async_read_some(asio::buffer(&report_, sizeof report_),
                             [self = shared_from_this()](auto error, std::size_t) { self->ended(!error); });
  }

  void stop() {
    if (keeper_ > 0) ::shutdown(control_.native_handle(), SHUT_WR);
  }

  void terminate(Duration grace) {
    if (keeper_ <= 0 || grace_) return;
    std::ignore = send(control_.native_handle(), "t", 1, MSG_NOSIGNAL);
    grace_.emplace(*clock_).set(clock_->now() + grace, [this] { stop(); });
  }

  void reap() {
    if (keeper_ <= 0) return;
    grace_.reset();
    if (clock_) clock_->forget(keeper_);
    while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
    }
    keeper_ = 0;
    supervisor_.reset();
    boost::system::error_code ignored;
    for (Pipe& pipe : pipes_) {
      while (take_output(pipe)) {
      }
      std::ignore = pipe.stream.close(ignored);
    }
    std::ignore = control_.close(ignored);
  }

  bool is_held() const { return supervisor_ && supervisor_->holds_a_call(); }
  pid_t keeper() const { return keeper_; }

  Output output;

 private:
  struct Pipe {
    /// Gives the subject's end.
    Descriptor open() {
      auto [ours, theirs] = open_pair([](int* ends) { return pipe2(ends, O_CLOEXEC); });
      stream.assign(ours.release());
      stream.non_blocking(true);
      return std::move(theirs);
    }

    asio::posix::stream_descriptor stream;
    bool is_result = false;  ///< standard output, and not standard error
    bool at_end = false;
  };

  void begin_supervising() {
    int listener = -1;
    const int error = receive_descriptors(control_.native_handle(), {&listener, 1});
    if (error == 0) {
      supervisor_.emplace(io_, Descriptor(listener, "a seccomp listener"), clock_, launch_.supervision);
    } else if (launch_.supervision.seals) {
      refusal_ = fmt::format(
          "it cannot be sealed in here, so it was not started (seccomp: {}). If no host has to be "
          "intercepted, --allow-host '*' starts it with the network open",
          system_message(error));
    } else if (held_.connects && clock_) {
      clock_->supervise(false);
    }
  }

  /// Whether there may be more at once.
  bool take_output(Pipe& pipe) {
    std::array<char, 65536> bytes;
    boost::system::error_code error;
    const std::string_view piece(bytes.data(), pipe.stream.read_some(asio::buffer(bytes), error));
    pipe.is_result ? output.add(piece) : output.add_aside(piece);
    if (launch_.on_output) launch_.on_output(piece);
    pipe.at_end = error && error != asio::error::would_block;
    return !error;
  }

  void read_output(Pipe& pipe) {
    pipe.stream.async_wait(asio::posix::descriptor_base::wait_read,
                           [self = shared_from_this(), &pipe](auto error) {
                             if (error || self->keeper_ == 0) return;
                             self->take_output(pipe);
                             if (!pipe.at_end) self->read_output(pipe);
                           });
  }

  Exit exit_of(bool reported) const {
    if (!refusal_.empty()) return {.not_started = fmt::format("{}: {}", launch_.arguments.front(), refusal_)};
    if (!reported) return {.signal = SIGKILL};
    if (report_.directory_error != 0) {
      return {.not_started = fmt::format("cannot enter {}: {}", launch_.directory.string(),
                                         system_message(report_.directory_error))};
    }
    if (report_.start_error != 0) {
      return {.not_started = fmt::format("cannot start {}: {}", launch_.arguments.front(),
                                         system_message(report_.start_error))};
    }
    const int status = report_.wait_status;
    return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
  }

  void ended(bool reported) {
    if (keeper_ == 0) return;
    reap();
    const auto on_exit = std::move(on_exit_);
    on_exit(exit_of(reported));
  }

  asio::io_context& io_;
  RunClock* clock_;
  Launch launch_;
  std::function<void(const Exit&)> on_exit_;
  std::array<Pipe, 2> pipes_;
  asio::posix::stream_descriptor control_;
  HeldCalls held_;
  std::optional<Supervisor> supervisor_;
  std::optional<Alarm> grace_;
  std::string refusal_;
  KeeperReport report_;
  pid_t keeper_ = 0;
};

std::string Exit::describe() const {
  if (!not_started.empty()) return not_started;
  if (signal == 0) return fmt::format("exit {}", code);
  const char* name = sigabbrev_np(signal);
  return name ? fmt::format("killed by SIG{}", name) : fmt::format("killed by signal {}", signal);
}

Process::Process(asio::io_context& io, RunClock* clock, Launch launch,
                 std::function<void(const Exit&)> on_exit)
    : child_(std::make_shared<Child>(io, clock, std::move(launch), std::move(on_exit))) {
  child_->start();
}

Process::~Process() {
  child_->stop();
  child_->reap();
}

void Process::stop() { child_->stop(); }

void Process::terminate(Duration grace) { child_->terminate(grace); }

const Output& Process::output() const { return child_->output; }
bool Process::is_held() const { return child_->is_held(); }
pid_t Process::keeper() const { return child_->keeper(); }

Environment inherited_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

}  // namespace brownout
