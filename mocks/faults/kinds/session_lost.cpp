#include "mocks/apis/api.hpp"
#include "mocks/apis/mcp/mcp.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout::faults {
namespace {

/// An MCP server forgets the session, as it does when it is restarted.
class SessionLost final : public Fault {
 public:
  Symptom symptom() const override { return Symptom::error_status; }

  std::string_view lacks(const RouteSpec&, const UpstreamSpec& upstream) const override {
    return upstream.api == &mcp_api() ? "" : R"(an upstream with api = "mcp")";
  }

  bool fires(const FaultContext& context, FaultMemory&) const override {
    return session_of(context).has_value();
  }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    context.api_memory->lost_sessions.emplace(session_of(context).value());
    delivery.reply = context.api->error(404, "Session not found", *context.request);
    delivery.fails = delivery.permanent = true;
  }

 private:
  static std::optional<std::string_view> session_of(const FaultContext& context) {
    return find_header(context.request->request().head.headers, mcp_session_header);
  }
};

}  // namespace

FaultPointer session_lost(Settings&) { return std::make_shared<SessionLost>(); }

}  // namespace brownout::faults
