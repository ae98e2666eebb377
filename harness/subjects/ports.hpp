#pragma once

#include <cstdint>
#include <string_view>

#include "harness/subjects/subject_spec.hpp"

namespace brownout {

/// A port for a service or a server to bind. No other run of this process is given it, or takes it by chance.
std::uint16_t free_port();

/// A bare connect, since a request to a service without `ready` might set it to work.
bool is_listening(std::uint16_t port);

/// Whether a program's output says that it could not bind a port.
bool tells_of_taken_port(std::string_view output);

bool names_port(const ProgramSpec& program);
void fill_in_port(ProgramSpec& program, std::uint16_t port);
/// Fills in {{port}}, and sets PORT.
void give_port(ProgramSpec& program, std::uint16_t port);

}  // namespace brownout
