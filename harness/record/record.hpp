#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/draft/draft.hpp"
#include "harness/process/process.hpp"
#include "mocks/http/url.hpp"

namespace brownout {

struct RecordOptions {
  std::vector<std::string> command;
  std::map<std::string, Origin> stand_ins;  ///< by the host that each answers for
  std::vector<std::string> allow_hosts;     ///< these are reached, and not recorded
  std::vector<std::string> protos;
  std::vector<std::string> proto_paths;
  bool http2 = false;
};

struct Recording {
  Draft draft;
  std::size_t requests = 0;
  std::optional<Exit> exit;  ///< nothing if it was interrupted
  std::string output;        ///< without credentials
};

/// Runs the command once, in real time and against its real hosts. Throws BadInput if it cannot start.
Recording record(const RecordOptions& options);

}  // namespace brownout
