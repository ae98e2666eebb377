#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "core/base/duration.hpp"
#include "core/base/strings.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

// A scenario as `record` and `import` make it, before it is written down.

struct DraftReply {
  int status = 200;
  Pairs headers;
  std::string body;
  bool has_placeholders = false;      ///< its double braces are ours, and not the server's
  std::vector<std::string> messages;  ///< of a WebSocket
  Duration interval{};
  bool closes = false;

  bool operator==(const DraftReply&) const = default;
};

struct DraftRoute {
  std::string method;
  std::string path;  ///< with {parameters}
  std::string name;  ///< a wish, until `finish_routes` has made it fit and unique
  std::string comment;
  boost::json::object match;  ///< as the key of that name has it
  std::vector<DraftReply> replies;
  bool effect = false;
  bool has_request_id = false;  ///< by which a server of gRPC knows a repeat
  std::string undoes;           ///< the name of a route of its upstream
};

struct DraftUpstream {
  std::string name;
  std::vector<std::string> hosts;
  std::vector<DraftRoute> routes;
  bool http2 = false;
  bool has_proto = false;
};

struct Draft {
  std::string origin;  ///< completes "These routes were ..."
  std::vector<std::string> allow_hosts;
  std::vector<std::string> command;
  std::vector<std::string> protos;  ///< from the scenario's folder, as are `proto_paths`
  std::vector<std::string> proto_paths;
  std::vector<DraftUpstream> upstreams;
  std::vector<std::string> left_out;  ///< what could not be used, and why

  /// Adds it if it is new.
  DraftUpstream& upstream_for(const std::string& host);
};

/// Less an ending such as ".json".
std::string_view without_format(std::string_view path);

/// A decoded segment of a path, so that a route takes none of it for a pattern.
std::string as_literal_segment(std::string_view segment);

/// By its method and the last words of its path or name: a POST to /search or /oauth/token commits nothing.
bool likely_commits(const DraftRoute& route);

/// Gives each route its name, and guesses which of them undo which.
void finish_routes(DraftUpstream& upstream);

}  // namespace brownout
