#include "harness/clocks/warp/process_tree.hpp"

#include <system_error>

#include <fmt/format.h>

namespace brownout::warp {
namespace {

constexpr int heat_after_running = 4;
constexpr int deepest_tree = 1000;

/// Nothing if it has gone. Another user's process may be closed to us, and is then nobody's child.
std::optional<pid_t> parent_of(pid_t pid) {
  try {
    const std::string stat = read_proc(fmt::format("/proc/{}/stat", pid));
    return stat.empty() ? std::nullopt : std::optional{parent_in(stat)};
  } catch (const std::system_error& error) {
    if (error.code().value() != EPERM && error.code().value() != EACCES) throw;
    return 0;
  }
}

}  // namespace

void ProcessTree::watch(pid_t keeper, bool is_server) {
  keepers_[keeper] = is_server;
  complete_at_.clear();
}

void ProcessTree::forget(pid_t keeper) {
  keepers_.erase(keeper);
  std::erase_if(processes_, [this](const auto& entry) { return keeper_of(entry.first) == 0; });
  complete_at_.clear();
}

bool ProcessTree::owns(pid_t pid) const {
  for (int depth = 0; pid > 1 && depth < deepest_tree; ++depth) {
    if (is_keeper(pid)) return true;
    pid = parent_of(pid).value_or(0);
  }
  return false;
}

pid_t ProcessTree::keeper_of(pid_t pid) const {
  for (int depth = 0; depth < deepest_tree && !is_keeper(pid); ++depth) {
    const auto kin = everyone_.find(pid);
    if (kin == everyone_.end()) return 0;
    pid = kin->second.parent;
  }
  return is_keeper(pid) ? pid : 0;
}

ProcessTree::Seen ProcessTree::sample(pid_t pid, Process& process, pid_t tid, Thread& thread) {
  const std::string stat = thread.stat.read();
  if (stat.empty()) return Seen::gone;
  // Only S counts. A thread that waits for a CPU or a disk uses no CPU time either, but is not idle.
  const std::string_view state = stat_field(stat, 3);
  const bool ended = state == "Z";
  std::string runs = state == "S" || ended ? thread.schedstat.read() : "";
  if (!runs.empty() && runs == thread.runs) return Seen::unchanged;

  thread.heat = heat_after_running;
  thread.runs.clear();
  process.version = ++versions_;
  if (runs.empty()) return Seen::awake;
  thread.name = name_in_stat(stat);
  if (tid == pid) process.name = thread.name;
  thread.call = ended ? std::nullopt : blocked_call_of(pid, tid);
  if (!ended && !thread.call) return Seen::awake;
  if (!ended) process.image = fmt::format("{} {}", stat_field(stat, 26), stat_field(stat, 28));
  const Duration starved{number_after(runs, " ").value_or(0)};
  starvation_ = std::max(starvation_, starved - std::exchange(thread.starved, starved));
  thread.runs = std::move(runs);
  return Seen::changed;
}

ProcessTree::Seen ProcessTree::sample_threads(bool only_hot) {
  Seen worst = Seen::unchanged;
  for (auto& [pid, process] : processes_) {
    for (auto entry = process.threads.begin(); entry != process.threads.end();) {
      auto& [tid, thread] = *entry;
      const Seen seen = only_hot && thread.heat == 0 ? Seen::unchanged : sample(pid, process, tid, thread);
      server_was_awake_ = seen == Seen::awake && process.is_server;
      if (seen == Seen::awake) return seen;
      if (seen != Seen::unchanged) worst = Seen::changed;
      if (seen == Seen::unchanged && !only_hot && thread.heat > 0) --thread.heat;
      if (seen == Seen::gone) {
        process.version = ++versions_;
        complete_at_.clear();
      }
      entry = seen == Seen::gone ? process.threads.erase(entry) : std::next(entry);
    }
  }
  return worst;
}

/// Reads the parent of each process that is new, or whose parent has gone. False if one of those has a new
/// parent, which may have gone in turn.
bool ProcessTree::list_processes() {
  std::unordered_map<pid_t, ProcessIdentity> listed;
  for (const auto& [pid, inode] : numbered_entries(open_proc("/proc"))) {
    const auto known = everyone_.find(pid);
    if (known != everyone_.end() && known->second.inode == inode) {
      listed.insert(*known);
    } else if (const auto parent = parent_of(pid)) {
      listed[pid] = {inode, *parent};
    }
  }
  everyone_ = std::move(listed);
  bool whole = true;
  for (auto& [pid, kin] : everyone_) {
    if (kin.parent == 0 || everyone_.contains(kin.parent)) continue;
    const pid_t parent = parent_of(pid).value_or(0);
    whole = whole && parent == kin.parent;
    kin.parent = parent;
  }
  return whole;
}

/// Whether the picture already held every thread. Not every kernel lists children, so this goes by parents.
bool ProcessTree::discover() {
  bool complete = list_processes();
  std::erase_if(processes_, [this](const auto& entry) { return !everyone_.contains(entry.first); });
  for (const auto& [pid, kin] : everyone_) {
    if (!processes_.contains(pid)) {
      const pid_t keeper = keeper_of(pid);
      if (keeper == 0) continue;
      processes_[pid].is_server = keepers_.at(keeper);
    }
    auto& threads = processes_[pid].threads;
    const auto listed = numbered_entries(open_proc(fmt::format("/proc/{}/task", pid)));
    if (listed.empty()) complete = false;  // it ended just now, and may have left a child
    for (const auto& [tid, inode] : listed) {
      if (threads.contains(tid)) continue;
      const auto folder = fmt::format("/proc/{}/task/{}/", pid, tid);
      threads.emplace(tid, Thread{ProcLine{folder + "stat"}, ProcLine{folder + "schedstat"}});
      complete = false;
    }
  }
  return complete;
}

bool ProcessTree::settle() {
  searched_at_.clear();
  if (keepers_.empty()) return true;
  // A search counts only if it began after the last of the threads fell asleep, and found no other.
  for (int round = 0; round < 3; ++round) {
    if (sample_threads(true) == Seen::awake) return false;
    std::string newest = newest_pid_.read();
    if ((newest.empty() || newest != complete_at_) && !discover()) continue;
    searched_at_ = std::move(newest);
    return true;
  }
  return false;
}

bool ProcessTree::is_held_up_by_server() const {
  return server_was_awake_ &&
         std::ranges::any_of(keepers_, [](const auto& keeper) { return !keeper.second; });
}

bool ProcessTree::confirm() {
  if (sample_threads(false) != Seen::unchanged) return false;
  complete_at_ = searched_at_;
  return true;
}

}  // namespace brownout::warp
