#pragma once

#include <array>

#include "core/base/json_path.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

inline constexpr std::string_view sessionless_version = "2026-07-28";
/// Later ones compare as greater.
inline constexpr std::array<std::string_view, 4> versions_with_sessions{"2025-11-25", "2025-06-18",
                                                                        "2025-03-26", "2024-11-05"};

/// The codes of JSON-RPC, and those that MCP adds.
enum class RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  no_such_method = -32601,
  invalid_params = -32602,
  internal = -32603,
  header_mismatch = -32020,
  unsupported_version = -32022
};

/// A message of an MCP client, and the replies to it.
class RpcMessage {
 public:
  explicit RpcMessage(const ParsedRequest& parsed) : parsed_(parsed) {}

  const boost::json::value& operator[](std::string_view key) const;
  std::string_view method() const { return text_in((*this)["method"]); }
  const boost::json::value& parameter(std::string_view key) const { return member((*this)["params"], key); }
  std::optional<std::string_view> header(std::string_view name) const {
    return find_header(parsed_.request().head.headers, name);
  }
  bool calls_tool() const { return method() == "tools/call"; }
  bool is_batch() const { return parsed_.envelope() && parsed_.envelope()->is_array(); }
  /// The one that a message without a session states.
  std::string_view own_version() const {
    return text_in(member(parameter("_meta"), "io.modelcontextprotocol/protocolVersion"));
  }
  bool is_sessionless() const { return !own_version().empty(); }
  /// Its reply will have no status and no headers.
  bool came_by_pipe() const;
  std::string_view session() const;
  /// That on which its session has agreed. Empty if the mock gave out no such session.
  std::string_view agreed_version() const;
  /// Under which its client knows the request with that id.
  std::string name_of(const boost::json::value& id, int call) const;

  Reply result(boost::json::object content) const;
  /// One that may be cached says for how long.
  Reply listing(boost::json::object content) const;
  Reply tool_result(const Reply& own) const;
  Reply error(int status, RpcCode code, std::string_view message,
              const boost::json::value& data = nullptr) const;

 private:
  const ParsedRequest& parsed_;
};

/// It ends in its version, so that a session outlives the run in which it began, as under `serve` it must.
std::string session_id(std::string_view unique, std::string_view version);
boost::json::array supported_versions();

}  // namespace brownout
