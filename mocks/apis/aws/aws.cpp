#include "mocks/apis/aws/aws.hpp"

#include "mocks/apis/aws/s3.hpp"
#include "mocks/apis/aws/s3_upload.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {
namespace {

class Aws final : public Api {
 public:
  std::string_view name() const override { return "aws"; }
  bool stores_bodies() const override { return true; }
  std::vector<RouteSpec> ready_routes() const override { return s3_routes(); }

  Variables variables(const std::string& url) const override {
    return aws_variables("AWS_ENDPOINT_URL", url);
  }

  void decode(ParsedRequest& parsed) const override {
    ParsedRequest::Meaning meaning;
    if (parsed.field("header.x-amz-content-sha256")->starts_with("STREAMING-"))
      meaning.body = std::make_shared<std::string>(without_aws_chunks(parsed.request().body).content);
    const S3Address address = s3_address_of(parsed);
    const auto endpoint = s3_endpoint_of(parsed, address);
    if (!endpoint.empty()) meaning.objects = s3_objects_of(parsed, address, endpoint);
    // S3 sends its 200 before it has done these, so a failure can only follow in the body.
    if (endpoint == "complete_upload" ||
        (!endpoint.empty() && parsed.field("header.x-amz-copy-source") != ""))
      meaning.protocol = Protocol::s3_long_write;
    parsed.set_meaning(std::move(meaning));
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    return route_named(request, s3_endpoint_of(request.parsed, s3_address_of(request.parsed)));
  }

  Reply answer(const ApiRequest& request) const override { return s3_answer(request); }

  /// A client would believe the usual codes of a 404.
  void wrap(Reply& reply, const ApiRequest& request, bool) const override {
    if (!request.parsed.route())
      reply = aws_error(request.parsed, 404, "No route of the scenario matches this request", "NoSuchRoute");
    if (reply.status == 416)
      reply = aws_error(request.parsed, 416, "The object has no such range", "InvalidRange");
  }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (delivery.reply)
      add_header(delivery.reply->headers,
                 aws_service_of(request.parsed) == "s3" ? "x-amz-request-id" : "x-amzn-RequestId",
                 request.id);
  }

  Reply error(int status, std::string_view message, const ParsedRequest& parsed) const override {
    return aws_error(parsed, status, message);
  }

  Reply named_error(NamedError named, const ParsedRequest& parsed) const override {
    if (named == NamedError::quota)
      return aws_error(parsed, 400, "A quota of the account is used up", "ServiceQuotaExceededException");
    return named == NamedError::rate_limit ? aws_throttling(parsed) : Api::named_error(named, parsed);
  }

  std::optional<Reply> soft_error(const ParsedRequest& parsed) const override {
    Reply reply = aws_error(parsed, 500, "An internal error came after the status was sent");
    reply.status = 200;
    return reply;
  }
};

}  // namespace

Api::Variables aws_variables(const std::string& endpoint_variable, const std::string& url) {
  return {{{endpoint_variable, url},
           {"AWS_REGION", "us-east-1"},
           {"AWS_DEFAULT_REGION", "us-east-1"},
           {"AWS_ACCESS_KEY_ID", "BROWNOUTDUMMYKEYID00"},
           {"AWS_SECRET_ACCESS_KEY", std::string(dummy_key)},
           {"AWS_EC2_METADATA_DISABLED", "true"},
           {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false"}},
          {"AWS_ENDPOINT_URL_*", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN",
           "AWS_SECURITY_TOKEN", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_*",
           "AWS_BEARER_TOKEN_*", "AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"}};
}

const Api& aws_api() {
  static const Aws api;
  return api;
}

}  // namespace brownout
