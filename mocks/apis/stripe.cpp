#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"

namespace brownout {
namespace {

class Stripe final : public Api {
 public:
  std::string_view name() const override { return "stripe"; }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (delivery.reply) add_header(delivery.reply->headers, "Request-Id", "req_" + request.id);
  }

  Reply error(int status, std::string_view message, const ParsedRequest&) const override {
    const auto* type = status >= 500   ? "api_error"
                       : status == 402 ? "card_error"
                       : status == 409 ? "idempotency_error"
                                       : "invalid_request_error";
    boost::json::object error{{"type", type}, {"message", status == 402 ? "The card was declined" : message}};
    if (status == 402) error.insert({{"code", "card_declined"}, {"decline_code", "generic_decline"}});
    if (status == 404) error["code"] = "resource_missing";
    if (status == 409) error["code"] = "idempotency_key_in_use";
    if (status == 429) error["code"] = "rate_limit";
    error.emplace("code", nullptr);
    return json_reply(status, as_json(boost::json::object{{"error", error}}));
  }
};

}  // namespace

const Api& stripe_api() {
  static const Stripe api;
  return api;
}

}  // namespace brownout
