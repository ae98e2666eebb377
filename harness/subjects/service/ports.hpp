#pragma once

#include <cstdint>

namespace brownout {

/// A port for a service to bind. No other run of this process is given it, or takes it by chance.
std::uint16_t port_for_service();

/// A bare connect, since a request to a service without `ready` might set it to work.
bool is_listening(std::uint16_t port);

}  // namespace brownout
