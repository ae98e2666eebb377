#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mocks/apis/api.hpp"

namespace brownout {

Api::Variables aws_variables(const std::string& endpoint_variable, const std::string& url);

/// The service that a request is signed for; "s3" if it is not signed.
std::string aws_service_of(const ParsedRequest& parsed);

/// In the shape of the request's own protocol. With no `code`, the usual one for the status.
Reply aws_error(const ParsedRequest& parsed, int status, std::string_view message,
                std::string_view code = "");
/// With the status and the code by which that service throttles.
Reply aws_throttling(const ParsedRequest& parsed);

std::string xml_element(std::string_view name, std::string_view text);
Reply xml_reply(int status, std::string_view root, std::string_view content);
/// In hexadecimal, as S3 and SQS give it.
std::string md5_of(std::string_view bytes);

}  // namespace brownout
