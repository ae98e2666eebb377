#include "harness/clocks/warp/guards.hpp"

#include <sys/socket.h>

#include <ctime>

#include <fmt/format.h>

#include "harness/clocks/warp/deadlines.hpp"

namespace brownout::warp {
namespace {

/// Timers that count CPU time need no moving.
std::size_t wall_clock_timers(pid_t pid) {
  constexpr std::string_view label = "ClockID:";
  const std::string timers = read_proc(fmt::format("/proc/{}/timers", pid));
  std::size_t count = 0;
  for (auto place = timers.find(label); place != std::string::npos; place = timers.find(label, place + 1)) {
    const auto clock = number_after(std::string_view{timers}.substr(place), label).value_or(0);
    if (clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID) ++count;
  }
  return count;
}

/// A JVM samples its counters and tidies its heap up to thirty times a second. No thread waits for that, so
/// a jump does not stop for it, and it is done once afterwards. The kernel cuts names to 15 characters.
bool is_housekeeping(const Thread& thread) {
  return thread.name == "VM Periodic Tas" || thread.name == "G1 Service" || thread.name == "Monitor Deflati";
}

bool is_socket(FileKind kind) {
  return kind == FileKind::tcp4 || kind == FileKind::tcp6 || kind == FileKind::unix_socket;
}

bool has_timeout(const Descriptor& socket, int option) {
  timeval span{};
  socklen_t size = sizeof span;
  return getsockopt(socket.number(), SOL_SOCKET, option, &span, &size) != 0 || span.tv_sec != 0 ||
         span.tv_usec != 0;
}

}  // namespace

const Guards::Facts& Guards::facts_of(pid_t pid, const Process& process) {
  Facts& facts = facts_[pid];
  if (facts.version == process.version) return facts;
  const auto live = std::find_if(process.threads.begin(), process.threads.end(),
                                 [](const auto& entry) { return entry.second.call.has_value(); });
  if (live == process.threads.end()) return facts = Facts{process.version, "", process.image};
  facts.folder = fmt::format("/proc/{}/task/{}", pid, live->first);
  // The page is mapped by the shim, so it shows both that the shim was loaded and that it found its way.
  if (facts.shim_image != process.image &&
      read_proc(facts.folder + "/maps").find(page_name) != std::string::npos) {
    facts.shim_image = process.image;
  }
  facts.kernel_timers = wall_clock_timers(pid);
  facts.files = open_files(facts.folder, facts.files);
  facts.version = process.version;
  return facts;
}

/// For a call on a descriptor that the shim has not registered.
bool Guards::may_time_out(pid_t pid, const Facts& facts, const BlockedCall& call) const {
  const auto number = static_cast<int>(call.arguments[0]);
  const auto file = std::find_if(facts.files.begin(), facts.files.end(),
                                 [number](const OpenFile& open) { return open.number == number; });
  if (file == facts.files.end()) return true;
  if (!is_socket(file->kind)) return false;
  const Descriptor socket = borrow_descriptor(pid, number);
  if (!socket) return WARP_LOAD(page_->socket_timeouts);
  return has_timeout(socket, call.sends() ? SO_SNDTIMEO : SO_RCVTIMEO);
}

void Guards::inspect_threads(pid_t pid, const Process& process, const Facts& facts, Duration slack,
                             IdleState& idle_state) const {
  for (const auto& [tid, thread] : process.threads) {
    if (!thread.call || thread.call->timeout() == Timeout::none) continue;
    if (warp_wait* wait = registered_wait(page_, tid, *thread.call)) {
      if (!is_housekeeping(thread))
        idle_state.wakes_at(Moment{wait->deadline} + slack,
                            process.threads.size() == 1 && !process.is_server ? wait : nullptr);
    } else if (const auto soonest = go_.deadline_of(pid, *thread.call); soonest && go_.follows(pid)) {
      idle_state.wakes_at(*soonest + slack);
      if (go_.missed_signal(pid, tid, thread))
        idle_state.doubt_because(process.name + " is a Go program that ignores SIGURG, which warp needs");
    } else if (thread.call->timeout() != Timeout::of_descriptor || may_time_out(pid, facts, *thread.call)) {
      idle_state.doubt_because(fmt::format("{} waits in a way that warp cannot follow (system call {})",
                                           process.name, thread.call->number));
    }
  }
}

void Guards::inspect_files(pid_t pid, const Process& process, const Facts& facts,
                           OpenDescriptors& open_descriptors, Timerfds& timerfds,
                           IdleState& idle_state) const {
  for (const OpenFile& file : facts.files) {
    const OpenDescriptors::End end{&process.name, &facts, &file};
    switch (file.kind) {
      case FileKind::inert:
        break;
      case FileKind::pipe:
        if (file.reads) open_descriptors.pipes_read.emplace(file.inode, end);
        if (file.writes) open_descriptors.pipes_written.insert(file.inode);
        break;
      case FileKind::tcp4:
        open_descriptors.tcp.emplace(file.inode, HeldSocket{AF_INET, process.name});
        break;
      case FileKind::tcp6:
        open_descriptors.tcp.emplace(file.inode, HeldSocket{AF_INET6, process.name});
        break;
      case FileKind::unix_socket:
        open_descriptors.unix_sockets.emplace(file.inode, end);
        break;
      case FileKind::timerfd:
        timerfds.add(page_, pid, file.number, descriptor_info(facts.folder, file), process.name, idle_state);
        break;
      case FileKind::io_ring:
        if (has_requests(facts.folder, file))
          idle_state.doubt_because(process.name + " waits through io_uring");
        break;
      case FileKind::outside:
        idle_state.doubt_because(fmt::format("{} holds {}, which something in real time may write to",
                                             process.name, file.description));
        break;
    }
  }
}

/// Pipes and Unix sockets must have both ends inside the subject.
void Guards::inspect_channels(const OpenDescriptors& open_descriptors, IdleState& idle_state) {
  for (const auto& [inode, end] : open_descriptors.pipes_read) {
    if (!open_descriptors.pipes_written.contains(inode) && has_writer(end.facts->folder, *end.file)) {
      idle_state.doubt_because(*end.holder + " reads a pipe that a process in real time writes to");
    }
  }
  std::erase_if(unix_peers_,
                [&](const auto& pair) { return !open_descriptors.unix_sockets.contains(pair.first); });
  for (const auto& [inode, end] : open_descriptors.unix_sockets) {
    std::uint64_t& peer = unix_peers_[inode];
    if (!open_descriptors.unix_sockets.contains(peer)) peer = diag_.unix_peer(inode);
    if (peer != 0 && !open_descriptors.unix_sockets.contains(peer)) {
      idle_state.doubt_because(*end.holder + " has a Unix socket to a process in real time");
    }
  }
}

IdleState Guards::inspect(const ProcessTree& tree, Timerfds& timerfds, Duration server_slack) {
  std::erase_if(facts_, [&](const auto& entry) { return !tree.processes().contains(entry.first); });
  const Moment first_timer = earliest_timer(page_, tree);
  IdleState idle_state{.deadline = first_timer};
  OpenDescriptors open_descriptors;
  for (const auto& [pid, process] : tree.processes()) {
    if (tree.is_keeper(pid)) continue;
    const Facts& facts = facts_of(pid, process);
    if (facts.shim_image != process.image && !go_.follows(pid)) {
      idle_state.doubt_because(process.name + " ignores LD_PRELOAD, as static programs do");
    }
    if (facts.kernel_timers > registered_timers(page_, pid)) {
      idle_state.doubt_because(process.name + " has a POSIX timer that warp cannot move");
    }
    inspect_files(pid, process, facts, open_descriptors, timerfds, idle_state);
    inspect_threads(pid, process, facts, process.is_server ? server_slack : Duration::zero(), idle_state);
  }
  // A thread that is alone blocks signals, and might compute for ever while a timer is to interrupt it.
  if (first_timer != never) idle_state.lone_wait = nullptr;
  inspect_channels(open_descriptors, idle_state);
  idle_state.connections = open_descriptors.tcp.size();
  connections_.inspect(open_descriptors.tcp, idle_state);
  return idle_state;
}

}  // namespace brownout::warp
