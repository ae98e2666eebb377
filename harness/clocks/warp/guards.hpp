#pragma once

#include <map>

#include "harness/clocks/warp/connections.hpp"
#include "harness/clocks/warp/descriptors.hpp"
#include "harness/clocks/warp/go/go_programs.hpp"
#include "harness/clocks/warp/process_tree.hpp"
#include "harness/clocks/warp/timerfds.hpp"

namespace brownout::warp {

/// Accounts for everything that could wake a sleeping subject.
class Guards {
 public:
  Guards(const SharedPage& page, const GoPrograms& go) : page_{page}, go_{go}, connections_{page, diag_} {}

  /// Holds only if the tree is confirmed afterwards. Throws std::system_error if it cannot look. The
  /// waits of a started server count as longer by `server_slack`.
  IdleState inspect(const ProcessTree& tree, Timerfds& timerfds, Duration server_slack);

  Connections& connections() { return connections_; }

 private:
  /// What is known of a process for as long as it does not run.
  struct Facts {
    std::uint64_t version = 0;
    std::string folder;      ///< of a thread that has not ended
    std::string shim_image;  ///< the image in which the shim was last found
    std::size_t kernel_timers = 0;
    std::vector<OpenFile> files;
  };

  /// The ends that the subject holds, by inode, each with its holder and its descriptor.
  struct OpenDescriptors {
    struct End {
      const std::string* holder;
      const Facts* facts;
      const OpenFile* file;
    };
    HeldSockets tcp;
    std::map<std::uint64_t, End> unix_sockets;
    std::map<std::uint64_t, End> pipes_read;
    std::set<std::uint64_t> pipes_written;
  };

  const Facts& facts_of(pid_t pid, const Process& process);
  void inspect_threads(pid_t pid, const Process& process, const Facts& facts, Duration slack,
                       IdleState& idle_state) const;
  bool may_time_out(pid_t pid, const Facts& facts, const BlockedCall& call) const;
  void inspect_files(pid_t pid, const Process& process, const Facts& facts, OpenDescriptors& open_descriptors,
                     Timerfds& timerfds, IdleState& idle_state) const;
  void inspect_channels(const OpenDescriptors& open_descriptors, IdleState& idle_state);

  const SharedPage& page_;
  const GoPrograms& go_;
  SocketDiag diag_;
  Connections connections_;
  std::map<pid_t, Facts> facts_;
  std::map<std::uint64_t, std::uint64_t> unix_peers_;
};

}  // namespace brownout::warp
