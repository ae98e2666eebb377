#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/routing/parsed_request.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout::faults {
namespace {

namespace json = boost::json;

constexpr std::string_view soft_error_text = "Internal error";

/// A 200 that holds the error of the request's own protocol.
class SoftError final : public Fault {
 public:
  explicit SoftError(Settings& settings)
      : own_(settings.reply()),
        has_own_body_(settings.has("json") || settings.has("body")),
        as_protocol_error_(choice_or(settings, "how", {"result", "protocol"}, false)) {}

  Symptom symptom() const override { return Symptom::soft_error; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    Reply reply = own_ ? filled_in(*own_, context.lookup) : Reply{};
    if (const auto of_api =
            context.api && !has_own_body_ ? context.api->soft_error(*context.request) : std::nullopt) {
      reply.body = of_api->body;
      set_headers(reply.headers, of_api->headers);
      reply.trailers = of_api->trailers;
    } else if (!has_own_body_) {
      reply.body = as_json(error_for(context));
      set_header(reply.headers, "Content-Type", "application/json");
    }
    delivery.reply = std::move(reply);
    delivery.fails = true;
  }

 private:
  json::value error_for(const FaultContext& context) const {
    if (context.protocol == Protocol::plain) return json::object{{"ok", false}, {"error", soft_error_text}};
    if (context.protocol == Protocol::graphql) {
      json::array errors;
      errors.emplace_back(json::object{{"message", soft_error_text}});
      return json::object{{"data", nullptr}, {"errors", errors}};
    }
    const json::value& request = *context.request->envelope();
    if (!request.is_array()) return rpc_error(request);
    json::array replies;
    for (const auto& one : request.get_array()) {
      if (find_field(one, "id")) replies.push_back(rpc_error(one));
    }
    return replies;
  }

  json::value rpc_error(const json::value& request) const {
    json::object reply{{"jsonrpc", "2.0"}, {"id", *find_field(request, "id")}};
    const auto* method = find_field(request, "method");
    // MCP tells of a tool's failure in an ordinary result.
    if (method && *method == "tools/call" && !as_protocol_error_) {
      json::array content;
      content.emplace_back(json::object{{"type", "text"}, {"text", soft_error_text}});
      reply["result"] = json::object{{"content", content}, {"isError", true}};
    } else {
      reply["error"] = json::object{{"code", -32603}, {"message", soft_error_text}};
    }
    return reply;
  }

  std::optional<Reply> own_;
  bool has_own_body_;
  bool as_protocol_error_;
};

}  // namespace

FaultPointer soft_error(Settings& settings) { return std::make_shared<SoftError>(settings); }

}  // namespace brownout::faults
