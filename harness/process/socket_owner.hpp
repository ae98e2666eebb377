#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace brownout {

/// The process that has a TCP socket with this port of its own, among the candidates.
std::optional<pid_t> owner_of_port(std::uint16_t port, const std::function<bool(pid_t)>& is_candidate);

std::function<bool(pid_t)> has_in_environment(std::string mark);

/// It is a Go program or a JVM.
bool dumps_stacks_on_sigquit(pid_t process);

}  // namespace brownout
