#include "harness/process/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace brownout {
namespace {

std::atomic<bool> signalled{false};

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a hangup is meant to change nothing.
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

bool interrupt_asked() { return signalled.load(std::memory_order_relaxed); }

}  // namespace brownout
