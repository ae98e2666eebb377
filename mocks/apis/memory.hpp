#pragma once

#include <chrono>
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
  std::size_t size = 0;  ///< also once the content is lost
  std::string etag;
  std::chrono::sys_seconds modified;
  Pairs headers;  ///< its type and its metadata
  Pairs checksums;
};

struct S3Upload {
  std::string path;
  std::chrono::sys_seconds begun;
  Pairs headers;
  std::map<int, S3Object> parts;
};

struct IndexedDocument {
  bool exists = false;
  std::int64_t version = 0;
  std::int64_t sequence = 0;
};

/// What an upstream with an `api` or a `batch` remembers through a run, beside the ledger.
struct ApiMemory {
  ModelMemory model;
  std::set<std::string, std::less<>> lost_sessions;
  /// What takes the messages of each session of MCP's older transport.
  std::map<std::string, std::function<void(const std::string&)>> event_streams;
  std::map<std::string, int> open_requests;  ///< exchanges, by the name under which a client may cancel them
  std::map<std::string, S3Object> objects;   ///< by path
  std::map<std::string, S3Upload> uploads;   ///< by id
  std::set<std::string> buckets;             ///< that were made or written to
  std::map<std::string, IndexedDocument> documents;  ///< of Elasticsearch, by index and id
  std::size_t stored_bytes = 0;
  bool is_full = false;  ///< so some object has lost its content
  std::string error;     ///< why the run cannot be judged
};

}  // namespace brownout
