#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace brownout {

/// The process that has a TCP socket with this port of its own, among those with `mark` in their environment.
std::optional<pid_t> owner_of_port(std::uint16_t port, const std::string& mark);

/// Whether any process below that one has such a socket.
bool has_descendant_with_port(pid_t ancestor, std::uint16_t port);

/// It is a Go program or a JVM.
bool dumps_stacks_on_sigquit(pid_t process);

}  // namespace brownout
