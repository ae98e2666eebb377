#include "harness/cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view erase_line = "\r\x1b[K";

std::atomic<int> output_error{0};

bool wants_colour(std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) == 1 && (!no_colour || *no_colour == '\0') &&
         (!terminal || std::string_view(terminal) != "dumb");
}

std::size_t columns_in(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 4 ? size.ws_col : 80;
}

}  // namespace

void print(std::FILE* stream, std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout && errno != EPIPE) output_error = errno;
}

std::error_code standard_output_error() { return {output_error, std::generic_category()}; }

void announce_note(const std::string& text) {
  print(stderr, fmt::format("{}Note: {}.\n", wants_colour(stderr) ? erase_line : "", escape_terminal(text)));
}

Console::Console(std::FILE* stream) : stream_(stream), style_{.colour = wants_colour(stream)} {}

Console::~Console() { say(""); }

void Console::fit_name(const std::string& name) {
  constexpr std::size_t widest = 56;
  style_.name_width = std::max(style_.name_width, std::min(columns_of(escape_controls(name)), widest));
}

void Console::be_brief() {
  style_.is_brief = true;
  winsize size{};
  if (ioctl(fileno(stream_), TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return;
  style_.rows = size.ws_row;
  style_.columns = size.ws_col;
}

void Console::judged(const ScenarioResult& result) {
  if (const std::string text = render_scenario(result, style_, told_); !text.empty()) say(text);
}

void Console::status(const std::string& text) {
  // A log gets a line now and then, so that a long run is not taken for a dead one.
  const auto now = std::chrono::steady_clock::now();
  if (now - last_status_ < (style_.colour ? 100ms : 10s)) return;
  last_status_ = now;
  if (!style_.colour) return print(stderr, "...   " + escape_terminal(text) + "\n");
  print(stream_, std::string(erase_line) + clip(escape_terminal(text), columns_in(stream_) - 2));
  live_line_ = true;
}

void Console::say(std::string_view text) {
  if (std::exchange(live_line_, false)) print(stream_, erase_line);
  if (!style_.colour) last_status_ = std::chrono::steady_clock::now();
  print(stream_, text);
}

}  // namespace brownout
