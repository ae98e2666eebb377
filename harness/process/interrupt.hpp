#pragma once

#include <stdexcept>

namespace brownout {

/// From now on SIGINT, SIGTERM and SIGHUP ask for an orderly stop. The same signal again ends the program.
void catch_interrupts();
bool interrupt_asked();

/// Unwinds a run, which ends its processes.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

inline void stop_if_interrupted() {
  if (interrupt_asked()) throw Interrupted();
}

}  // namespace brownout
