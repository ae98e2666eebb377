#include "mocks/apis/mcp/rpc_message.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "mocks/apis/mcp/mcp.hpp"

namespace brownout {

const boost::json::value& RpcMessage::operator[](std::string_view key) const {
  static const boost::json::value none;
  return member(parsed_.envelope() ? *parsed_.envelope() : none, key);
}

bool RpcMessage::came_by_pipe() const { return header(mcp_pipe_header).has_value(); }

std::string_view RpcMessage::session() const { return header(mcp_session_header).value_or(""); }

std::string_view RpcMessage::agreed_version() const {
  const auto* found = std::ranges::find_if(
      versions_with_sessions, [&](std::string_view version) { return session().ends_with(version); });
  return found == versions_with_sessions.end() ? "" : *found;
}

std::string RpcMessage::name_of(const boost::json::value& id, int call) const {
  return fmt::format("{} {} {}", call, session(), as_json(id));
}

Reply RpcMessage::result(boost::json::object content) const {
  if (is_sessionless()) content["resultType"] = "complete";
  return json_reply(200, as_json(boost::json::object{
                             {"jsonrpc", "2.0"}, {"id", (*this)["id"]}, {"result", std::move(content)}}));
}

Reply RpcMessage::listing(boost::json::object content) const {
  if (is_sessionless()) content.insert({{"ttlMs", 0}, {"cacheScope", "private"}});
  return result(std::move(content));
}

Reply RpcMessage::tool_result(const Reply& own) const {
  boost::json::object content{{"content", boost::json::array{}}, {"isError", own.status >= 400}};
  content["content"].get_array().push_back(boost::json::object{{"type", "text"}, {"text", own.body}});
  if (auto document = own.status < 400 ? parse_json(own.body) : std::nullopt;
      document && document->is_object())
    content["structuredContent"] = std::move(*document);
  return result(std::move(content));
}

Reply RpcMessage::error(int status, RpcCode code, std::string_view message,
                        const boost::json::value& data) const {
  boost::json::object error{{"code", static_cast<int>(code)}, {"message", message}};
  if (!data.is_null()) error["data"] = data;
  return json_reply(
      status, as_json(boost::json::object{{"jsonrpc", "2.0"}, {"id", (*this)["id"]}, {"error", error}}));
}

std::string session_id(std::string_view unique, std::string_view version) {
  return fmt::format("{}-{}", unique, version);
}

boost::json::array supported_versions() {
  boost::json::array versions(versions_with_sessions.begin(), versions_with_sessions.end());
  versions.insert(versions.begin(), boost::json::value(sessionless_version));
  return versions;
}

}  // namespace brownout
