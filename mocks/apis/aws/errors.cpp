#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "core/base/json_path.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {
namespace {

enum class AwsProtocol { s3, json, rest_json, query, ec2, cbor };

AwsProtocol aws_protocol_of(const ParsedRequest& parsed) {
  const Pairs& headers = parsed.request().head.headers;
  const std::string service = aws_service_of(parsed);
  if (find_header(headers, "X-Amz-Target")) return AwsProtocol::json;
  if (find_header(headers, "smithy-protocol")) return AwsProtocol::cbor;
  if (service == "ec2") return AwsProtocol::ec2;
  if (service == "route53" || service == "cloudfront" ||
      (parsed.path() == "/" && parsed.field("form.Action") != ""))
    return AwsProtocol::query;
  return service == "s3" ? AwsProtocol::s3 : AwsProtocol::rest_json;
}

std::string_view usual_aws_code(AwsProtocol protocol, int status) {
  const bool is_s3 = protocol == AwsProtocol::s3;
  const bool is_xml = is_s3 || protocol == AwsProtocol::query || protocol == AwsProtocol::ec2;
  if (status == 429) return is_s3 ? "SlowDown" : is_xml ? "Throttling" : "ThrottlingException";
  if (status == 503) return "ServiceUnavailable";
  if (status >= 500) return is_s3 ? "InternalError" : is_xml ? "InternalFailure" : "InternalServerError";
  if (status == 408) return "RequestTimeout";
  if (status == 401 || status == 403) return is_xml ? "AccessDenied" : "AccessDeniedException";
  if (status == 404) return is_s3 ? "NoSuchKey" : is_xml ? "NotFound" : "ResourceNotFoundException";
  if (status == 409) return is_s3 ? "OperationAborted" : "ConflictException";
  if (status == 412) return "PreconditionFailed";
  return is_s3 ? "InvalidRequest" : is_xml ? "ValidationError" : "ValidationException";
}

/// A map of two short texts.
std::string cbor_error(std::string_view code, std::string_view message) {
  constexpr char text_with_one_byte_length = 0x78;
  std::string bytes = "\xa2";
  for (const std::string_view text :
       {std::string_view("__type"), code, std::string_view("message"), message.substr(0, 255)})
    bytes.append({text_with_one_byte_length, static_cast<char>(text.size())}).append(text);
  return bytes;
}

}  // namespace

std::string aws_service_of(const ParsedRequest& parsed) {
  const std::string signed_as =
      *parsed.field("header.Authorization") + *parsed.field("query.X-Amz-Credential");
  const auto parts = split(signed_as, '/');
  const auto last =
      std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with("aws4_request"); });
  return std::string(last == parts.end() || last == parts.begin() ? "s3" : last[-1]);
}

std::string xml_element(std::string_view name, std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return fmt::format("<{0}>{1}</{0}>", name, escaped);
}

Reply xml_reply(int status, std::string_view root, std::string_view content) {
  return {status,
          {{"Content-Type", "application/xml"}},
          fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?><{0}>{1}</{0}>)", root, content)};
}

std::string md5_of(std::string_view bytes) {
  std::array<unsigned char, 16> sum{};
  EVP_Digest(bytes.data(), bytes.size(), sum.data(), nullptr, EVP_md5(), nullptr);
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

Reply aws_error(const ParsedRequest& parsed, int status, std::string_view message, std::string_view code) {
  const AwsProtocol protocol = aws_protocol_of(parsed);
  if (code.empty())
    code = status == 404 && parsed.field("query.uploadId") != "" ? "NoSuchUpload"
                                                                 : usual_aws_code(protocol, status);
  const std::string_view side = status >= 500 ? "Receiver" : "Sender";
  const std::string what = xml_element("Code", code) + xml_element("Message", message);
  if (protocol == AwsProtocol::s3) return xml_reply(status, "Error", what);
  if (protocol == AwsProtocol::query)
    return xml_reply(status, "ErrorResponse",
                     fmt::format("<Error>{}{}</Error>", xml_element("Type", side), what));
  if (protocol == AwsProtocol::ec2)
    return xml_reply(status, "Response", fmt::format("<Errors><Error>{}</Error></Errors>", what));
  Reply reply = json_reply(status, as_json(boost::json::object{{"__type", code}, {"message", message}}));
  if (protocol == AwsProtocol::cbor)
    reply = {status,
             {{"Content-Type", "application/cbor"}, {"smithy-protocol", "rpc-v2-cbor"}},
             cbor_error(code, message)};
  if (protocol == AwsProtocol::json)
    set_header(reply.headers, "Content-Type", *parsed.field("header.Content-Type"));
  reply.headers.emplace_back("x-amzn-ErrorType", code);
  // SQS has changed its protocol, and its clients still go by the older codes.
  if (parsed.field("header.x-amzn-query-mode") != "")
    reply.headers.emplace_back("x-amzn-query-error", fmt::format("{};{}", code, side));
  return reply;
}

Reply aws_throttling(const ParsedRequest& parsed) {
  constexpr std::string_view message = "Rate exceeded";
  const AwsProtocol protocol = aws_protocol_of(parsed);
  if (protocol == AwsProtocol::s3) return aws_error(parsed, 503, "Reduce the rate of requests", "SlowDown");
  if (protocol == AwsProtocol::ec2) return aws_error(parsed, 503, message, "RequestLimitExceeded");
  if (protocol == AwsProtocol::rest_json)
    return aws_error(parsed, 429, message,
                     aws_service_of(parsed) == "lambda" ? "TooManyRequestsException" : "");
  return aws_error(parsed, 400, message, usual_aws_code(protocol, 429));
}

}  // namespace brownout
