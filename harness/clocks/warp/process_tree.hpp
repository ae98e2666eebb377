#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "core/base/duration.hpp"
#include "harness/clocks/warp/blocked_call.hpp"
#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp {

struct Thread {
  ProcLine stat;
  ProcLine schedstat;
  std::string name;
  std::string runs;                 ///< its schedstat when it was last seen asleep; changes whenever it runs
  std::optional<BlockedCall> call;  ///< none once it has ended
  Duration starved{};               ///< how long it had waited for a CPU by then, in all
  int heat = 1;                     ///< for how many more snapshots it is among the likeliest to be awake
};

struct Process {
  std::string name;
  std::string image;          ///< changes with exec
  std::uint64_t version = 0;  ///< changes whenever one of its threads has run
  bool is_server = false;     ///< it is part of a started server, and not of the subject
  std::map<pid_t, Thread> threads;
};

/// The threads of the keepers and of all their descendants, and whether they are asleep.
///
/// They cannot all be read at one instant, and one may wake another that was read already. So there are two
/// snapshots, `settle` and `confirm`. If both hold, no thread ran or could have run in between.
class ProcessTree {
 public:
  void watch(pid_t keeper, bool is_server);
  void forget(pid_t keeper);

  /// Brings the picture up to date where it has likely changed. False if some thread is awake.
  bool settle();

  /// Whether every thread is asleep, and has not run since it was put in the picture.
  bool confirm();

  /// Whether the last snapshot failed on a thread of a started server, while there was a subject.
  bool is_held_up_by_server() const;

  const std::map<pid_t, Process>& processes() const { return processes_; }
  bool is_keeper(pid_t pid) const { return keepers_.contains(pid); }

  /// The most that a thread has waited for a CPU between two times that it was seen asleep.
  Duration starvation() const { return starvation_; }

  /// Asks the system, and so also knows a process that is not yet in the picture.
  bool owns(pid_t pid) const;

 private:
  enum class Seen { unchanged, changed, awake, gone };

  struct ProcessIdentity {
    std::uint64_t inode = 0;  ///< tells a process from an earlier one with its number
    pid_t parent = 0;
  };

  Seen sample(pid_t pid, Process& process, pid_t tid, Thread& thread);
  Seen sample_threads(bool only_hot);
  bool discover();
  bool list_processes();
  /// 0 if it descends from none.
  pid_t keeper_of(pid_t pid) const;

  std::map<pid_t, bool> keepers_;  ///< and whether each keeps a server
  std::map<pid_t, Process> processes_;
  std::unordered_map<pid_t, ProcessIdentity> everyone_;
  Duration starvation_{};
  bool server_was_awake_ = false;
  std::uint64_t versions_ = 0;
  ProcLine newest_pid_{"/proc/sys/kernel/ns_last_pid"};
  std::string searched_at_;  ///< the system's newest pid at the last search
  std::string complete_at_;  ///< the same, once `confirm` has shown that the search missed nothing
};

}  // namespace brownout::warp
