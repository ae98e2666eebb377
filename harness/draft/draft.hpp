#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "core/base/duration.hpp"
#include "core/base/strings.hpp"
#include "mocks/http/message.hpp"
#include "mocks/routing/route_pattern.hpp"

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
  Duration latency{};

  bool operator==(const DraftReply&) const = default;
};

struct DraftRoute {
  std::string method;
  std::string path;  ///< with {parameters}
  std::string name;  ///< a wish, until `finish_routes` has made it fit and unique
  std::string comment;
  boost::json::object match;  ///< as the key of that name has it
  std::vector<DraftReply> replies;
  boost::json::object resource;  ///< the same
  bool effect = false;
  bool is_taken_for_read = false;  ///< a POST, by its name alone
  bool has_request_id = false;     ///< by which a server of gRPC knows a repeat
  std::string undoes;              ///< the name of a route of its upstream

  /// Throws std::invalid_argument.
  RoutePattern pattern() const { return RoutePattern::parse(method + " " + path); }
  /// `place`: a table of `match`, such as "query".
  void require(std::string_view place, std::string_view key, std::string_view value);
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
  std::vector<std::string> changed;   ///< what is used, but not quite as it was

  /// Adds it if it is new.
  DraftUpstream& upstream_for(const std::string& host);
};

/// A decoded segment of a path, so that a route takes none of it for a pattern.
std::string as_literal_segment(std::string_view segment);

/// The path with "{}" for each parameter, a verb after a colon as a segment of its own, and no format at its
/// end.
std::string without_names(std::string_view path);
std::string snake_case(std::string_view text);

/// Makes the field at `path` of the reply's JSON that placeholder, and leaves all other braces text.
void put_placeholder(DraftReply& reply, std::string_view path, std::string_view placeholder);

/// Gives each route its name, and guesses which of them undo which.
void finish_routes(DraftUpstream& upstream);

}  // namespace brownout
