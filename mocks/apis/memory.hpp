#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/base/strings.hpp"
#include "mocks/apis/models/progress.hpp"

namespace brownout {

struct S3Object {
  std::shared_ptr<const std::string> content;
  std::string etag;
  Pairs headers;  ///< its type and its metadata
};

struct S3Upload {
  Pairs headers;
  std::map<int, S3Object> parts;
};

/// What an upstream with an `api` remembers through a run, beside the ledger.
struct ApiMemory {
  ModelMemory model;
  std::set<std::string, std::less<>> lost_sessions;
  /// What takes the messages of each session of MCP's older transport.
  std::map<std::string, std::function<void(const std::string&)>> event_streams;
  std::map<std::string, int> open_requests;  ///< exchanges, by the name under which a client may cancel them
  std::map<std::string, S3Object> objects;   ///< by path
  std::map<std::string, S3Upload> uploads;   ///< by id
  std::size_t stored_bytes = 0;
  bool is_full = false;  ///< so some object has lost its content
  std::string error;     ///< why the run cannot be judged
};

}  // namespace brownout
