#include "harness/process/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <tuple>

namespace brownout {
namespace {

using std::chrono::steady_clock;

std::atomic<bool> signalled{false};
std::atomic<steady_clock::time_point> first_signal{steady_clock::time_point::max()};

std::atomic<steady_clock::time_point> end_of_budget{steady_clock::time_point::max()};

void on_signal(int number) {
  using namespace std::chrono_literals;
  const auto now = steady_clock::now();
  auto first = steady_clock::time_point::max();
  const bool is_first = first_signal.compare_exchange_strong(first, now);
  // A runner often sends one to the group and one to the process. Those are one wish.
  if (is_first || now - first > 1s) signalled = true;
  if (is_first || now - first < 10s) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a hangup is meant to change nothing.
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

TimeBudget::TimeBudget(steady_clock::time_point moment) { end_of_budget = moment; }
TimeBudget::~TimeBudget() { end_of_budget = steady_clock::time_point::max(); }

void stop_if_interrupted() {
  const auto end = end_of_budget.load(std::memory_order_relaxed);
  if (interrupt_asked() || (end != steady_clock::time_point::max() && steady_clock::now() >= end))
    throw Interrupted();
}

void forget_interrupt() { signalled = false; }

bool interrupt_asked() { return signalled.load(std::memory_order_relaxed); }

}  // namespace brownout
