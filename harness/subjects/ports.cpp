#include "harness/subjects/ports.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"
#include "harness/process/descriptor.hpp"

namespace brownout {
namespace {

sockaddr_in loopback_at(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void allow_reuse(const Descriptor& socket) {
  const int reuse = 1;
  setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
}

}  // namespace

std::uint16_t free_port() {
  // Below those that Linux hands out to whoever asks for any port.
  constexpr unsigned first = 20'000;
  constexpr unsigned count = 12'000;
  constexpr unsigned most_skipped = 2'000;
  static std::atomic<unsigned> next = std::random_device{}() % count;
  for (unsigned tried = 0; tried < count; ++tried) {
    const auto port = static_cast<std::uint16_t>(first + next++ % count);
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
    const sockaddr_in address = loopback_at(port);
    // A server without SO_REUSEADDR cannot have a port that is in TIME_WAIT, so those come last.
    if (tried >= most_skipped) allow_reuse(probe);
    if (bind(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) continue;
    // A process that another run is starting may hold a copy of the probe for a moment.
    allow_reuse(probe);
    return port;
  }
  throw std::system_error(errno, std::generic_category(), "no port is free");
}

bool tells_of_taken_port(std::string_view output) {
  const std::string text = lower(output);
  return text.find("already in use") != std::string::npos || text.find("eaddrinuse") != std::string::npos;
}

bool names_port(const ProgramSpec& program) {
  const auto has_it = [](const std::string& text) {
    return std::ranges::count(placeholders(text), "port") > 0;
  };
  return std::ranges::any_of(program.command.words, has_it) ||
         std::ranges::any_of(program.env, has_it, &Pairs::value_type::second);
}

void fill_in_port(ProgramSpec& program, std::uint16_t port) {
  const Lookup own_port = [&](std::string_view name) {
    return name == "port" ? std::optional(std::to_string(port)) : std::nullopt;
  };
  for (auto& word : program.command.words) word = expand(word, own_port);
  for (auto& [name, value] : program.env) value = expand(value, own_port);
}

void give_port(ProgramSpec& program, std::uint16_t port) {
  fill_in_port(program, port);
  program.env.emplace_back("PORT", std::to_string(port));
}

bool is_listening(std::uint16_t port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  const timeval patience{.tv_usec = 100'000};
  setsockopt(probe.number(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const sockaddr_in address = loopback_at(port);
  return connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace brownout
